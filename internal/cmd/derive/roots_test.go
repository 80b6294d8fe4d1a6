package main

import (
	"slices"
	"testing"
)

func TestReachableFollowsCallsTypesAndMethods(t *testing.T) {
	wanted := []string{"func (p *pack) load() { helper() }", "func helper() {}", "type pack struct{}", "func Root(p pack) { p.load() }"}
	others := []string{"func (p pack) store() {}", "func (s solver) load() {}", "type solver struct{}", "func Other() { helper() }"}
	var decls []decl
	for _, text := range slices.Concat(others, wanted) {
		decls = append(decls, parseDecl(text, "x.go", withVectors))
	}
	if got := reachable(decls, []string{"Root"}); !slices.EqualFunc(got, wanted, func(d decl, text string) bool { return d.text == text }) {
		t.Errorf("got %v, want %q", got, wanted)
	}
}
