// Package tables has the coefficients of the series. Package gophax/internal/gammatab says what each one is.
package tables

//go:generate go run gophax/internal/cmd/gammatables
