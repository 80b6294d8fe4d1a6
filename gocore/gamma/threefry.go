package gamma

// The constants of Threefry-4x32 and Threefry-4x64, from Salmon, Moraes, Dror and Shaw,
// "Parallel random numbers: as easy as 1, 2, 3" (2011). Round r rotates by the pair r mod 8.
const (
	parity32, parity64 = 0x1bd11bda, 0x1bd11bdaa9fc1a22

	rot32A0, rot32B0, rot64A0, rot64B0 = 10, 26, 14, 16
	rot32A1, rot32B1, rot64A1, rot64B1 = 11, 21, 52, 57
	rot32A2, rot32B2, rot64A2, rot64B2 = 13, 27, 23, 40
	rot32A3, rot32B3, rot64A3, rot64B3 = 23, 5, 5, 37
	rot32A4, rot32B4, rot64A4, rot64B4 = 6, 20, 25, 33
	rot32A5, rot32B5, rot64A5, rot64B5 = 17, 11, 46, 12
	rot32A6, rot32B6, rot64A6, rot64B6 = 25, 10, 58, 22
	rot32A7, rot32B7, rot64A7, rot64B7 = 18, 20, 32, 32
)
