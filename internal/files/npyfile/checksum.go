package npyfile

import "hash/crc32"

// A Checksum is the CRC-32 of a file, put together from pieces in any order
// and on any number of processes. A CRC is a remainder of polynomials over
// GF(2), so that of the whole is the sum of the pieces', each multiplied by x to
// the number of bits that follow the piece.
type Checksum struct {
	CRC   uint32 // that of zlib, once Bytes is the size of the file
	Bytes int64
}

// Add includes a piece that is followed by the given number of bytes.
func (c *Checksum) Add(piece []byte, following int64) {
	crc := crc32.ChecksumIEEE(piece)
	for power := uint32(1 << (31 - 8)); following > 0; following >>= 1 { // x⁸; the top bit is x⁰
		if following&1 == 1 {
			crc = multiply(crc, power)
		}
		power = multiply(power, power)
	}
	c.Merge(Checksum{crc, int64(len(piece))})
}

// Merge includes the pieces of another checksum of the same file.
func (c *Checksum) Merge(o Checksum) {
	c.CRC ^= o.CRC
	c.Bytes += o.Bytes
}

// multiply returns a·b modulo the CRC's polynomial.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.IEEE*(b&1)
	}
	return product
}
