package abi

import (
	"crypto/sha256"
	"encoding/hex"
	"go/build/constraint"
	"go/scanner"
	"go/token"
	"strings"
)

// A Declaration is a top-level declaration of a Go file, or one import.
type Declaration struct {
	End int // the offset of its end
	// Fingerprint depends on its tokens and its celerity directive, and so not on
	// comments, layout, or the rest of the file.
	Fingerprint string
}

// Declarations splits a Go file. The name is part of the fingerprint of an
// import, which holds for that file alone. A file with a build constraint has no
// declarations, since another file may have taken its place in the build.
func Declarations(name string, src []byte) []Declaration {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile(name, -1, len(src))
	s.Init(file, src, nil, scanner.ScanComments)
	var (
		all      []Declaration
		text     []byte
		depth    int
		inImport bool
	)
	for {
		pos, tok, literal := s.Scan()
		switch tok {
		case token.EOF:
			return all
		case token.LPAREN, token.LBRACE, token.LBRACK:
			depth++
		case token.RPAREN, token.RBRACE, token.RBRACK:
			depth--
		case token.IMPORT:
			inImport = true
		case token.SEMICOLON:
			literal = ""
		}
		switch {
		case tok == token.COMMENT && len(all) == 0 && (constraint.IsGoBuild(literal) || constraint.IsPlusBuild(literal)):
			return nil
		case tok == token.COMMENT && !strings.HasPrefix(literal, "//celerity:"):
		case inImport && tok == token.STRING:
			all = append(all, Declaration{file.Offset(pos) + len(literal), fingerprint(append(text, name+literal...))})
			text = text[:0]
		case inImport && tok != token.IDENT && tok != token.PERIOD:
			inImport = tok != token.SEMICOLON || depth > 0
		case tok == token.SEMICOLON && depth == 0:
			all = append(all, Declaration{file.Offset(pos), fingerprint(text)})
			text = text[:0]
		case literal != "":
			text = append(append(text, literal...), 0)
		default:
			text = append(append(text, tok.String()...), 0)
		}
	}
}

func fingerprint(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:6])
}
