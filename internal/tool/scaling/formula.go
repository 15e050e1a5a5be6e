package scaling

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"regexp"
	"slices"
	"strconv"
)

// Braces around anything else, such as JSON, are not a formula.
var formula = regexp.MustCompile(`\{[\w+\-*/^(). ]+\}`)

// HasFormula reports whether [Expand] would find something to replace.
func HasFormula(args []string) bool { return slices.ContainsFunc(args, formula.MatchString) }

// Expand returns the arguments of a weak study's program for n ranks or GPUs. A
// formula in braces, such as {4096*sqrt(n)}, becomes the nearest whole number.
func Expand(args []string, n int) (expanded []string, err error) {
	for _, arg := range args {
		expanded = append(expanded, formula.ReplaceAllStringFunc(arg, func(text string) string {
			value := math.NaN()
			tree, problem := parser.ParseExpr(text[1 : len(text)-1])
			if problem == nil {
				value = evaluate(tree, float64(n))
			}
			if !(math.Abs(value) < 1<<53) && err == nil {
				err = fmt.Errorf("%.200s has no value for n = %d; a formula is made of n, numbers, + - * /, brackets, sqrt(x) and cbrt(x)", text, n)
			}
			return strconv.FormatInt(int64(math.Round(value)), 10)
		}))
	}
	return expanded, err
}

var functions = map[string]func(float64) float64{"sqrt": math.Sqrt, "cbrt": math.Cbrt}

// evaluate returns NaN for what is not a formula.
func evaluate(tree ast.Expr, n float64) float64 {
	switch e := tree.(type) {
	case *ast.Ident:
		if e.Name == "n" {
			return n
		}
	case *ast.BasicLit:
		if value, err := strconv.ParseFloat(e.Value, 64); err == nil {
			return value
		}
	case *ast.ParenExpr:
		return evaluate(e.X, n)
	case *ast.CallExpr:
		if name, ok := e.Fun.(*ast.Ident); ok && functions[name.Name] != nil && len(e.Args) == 1 {
			return functions[name.Name](evaluate(e.Args[0], n))
		}
	case *ast.BinaryExpr:
		switch x, y := evaluate(e.X, n), evaluate(e.Y, n); e.Op {
		case token.ADD:
			return x + y
		case token.SUB:
			return x - y
		case token.MUL:
			return x * y
		case token.QUO:
			return x / y
		}
	}
	return math.NaN()
}
