// The Go side of the anchors benchmark. It works on the Go files below the current folder.
//
//	roughen  undoes gofmt's work and keeps the meaning
//	mutate   makes one small edit, from a fixed seed, in about a quarter of the functions
//	trees    prints each function's syntax tree, without comments, parentheses or spelling
package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"io/fs"
	"math/rand"
	"os"
	"path/filepath"
	"reflect"
	"sort"
	"strings"
)

type edit struct {
	from, to token.Pos
	text     string
}

func roughen(file *ast.File) (edits []edit) {
	insert := func(at token.Pos, text string) { edits = append(edits, edit{at, at, text}) }
	wrap := func(node ast.Node) { insert(node.Pos(), "( "); insert(node.End(), " )") }
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.IfStmt:
			wrap(n.Cond)
		case *ast.FuncDecl:
			if r := n.Type.Results; r != nil && !r.Opening.IsValid() {
				wrap(r)
			}
		case *ast.CallExpr:
			if len(n.Args) > 0 && n.Args[len(n.Args)-1].End() == n.Rparen {
				insert(n.Rparen, " ,")
			}
		case *ast.BlockStmt:
			for _, statement := range n.List {
				if _, ok := statement.(*ast.AssignStmt); ok {
					insert(statement.End(), " ;")
				}
			}
		case *ast.BasicLit:
			if strings.HasPrefix(n.Value, "0x") {
				edits = append(edits, edit{n.Pos(), n.Pos() + 2, "0X"})
			}
		}
		return true
	})
	return edits
}

var opposite = map[token.Token]string{
	token.EQL: "!=", token.LSS: "<=", token.ADD: "-", token.LAND: "||", token.MUL: "+",
}

func mutate(file *ast.File, random *rand.Rand) (edits []edit) {
	for _, declaration := range file.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Body == nil || random.Intn(4) > 0 {
			continue
		}
		var choices []edit
		ast.Inspect(function.Body, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.BinaryExpr:
				if text, ok := opposite[n.Op]; ok {
					choices = append(choices, edit{n.OpPos, n.OpPos + token.Pos(len(n.Op.String())), text})
				}
			case *ast.BasicLit:
				if n.Kind == token.STRING {
					choices = append(choices, edit{n.End() - 1, n.End() - 1, " "})
				} else if n.Kind == token.INT {
					choices = append(choices, edit{n.End(), n.End(), "1"})
				}
			case *ast.SelectorExpr:
				choices = append(choices, edit{n.End(), n.End(), "2"})
			}
			return true
		})
		if len(choices) > 0 {
			edits = append(edits, choices[random.Intn(len(choices))])
		}
	}
	return edits
}

func tree(value reflect.Value) any {
	switch n := value.Interface().(type) {
	case *ast.ParenExpr:
		return tree(reflect.ValueOf(n.X))
	case *ast.CommentGroup, token.Pos:
		return nil
	case *ast.BasicLit:
		if n != nil {
			return n.Kind.String() + constant.MakeFromLiteral(n.Value, n.Kind, 0).ExactString()
		}
	}
	parts := []any{value.Type().String()}
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if value.IsNil() {
			return nil
		}
		return tree(value.Elem())
	case reflect.Struct:
		for i := 0; i < value.NumField(); i++ {
			parts = append(parts, tree(value.Field(i)))
		}
	case reflect.Slice:
		for i := 0; i < value.Len(); i++ {
			parts = append(parts, tree(value.Index(i)))
		}
	default:
		return fmt.Sprint(value.Interface())
	}
	return parts
}

func functions(file *ast.File) map[string]string {
	found := map[string]string{}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok && function.Name.Name != "_" {
			owner := ""
			if function.Recv != nil {
				ast.Inspect(function.Recv.List[0].Type, func(node ast.Node) bool {
					if name, ok := node.(*ast.Ident); ok && owner == "" {
						owner = name.Name + "."
					}
					return true
				})
			}
			found[owner+function.Name.Name] += string(must(json.Marshal(tree(reflect.ValueOf(function)))))
		}
	}
	return found
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	trees, random := map[string]map[string]string{}, rand.New(rand.NewSource(1))
	must(0, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		text := string(must(os.ReadFile(path)))
		file := must(parser.ParseFile(token.NewFileSet(), path, text, parser.SkipObjectResolution))
		var edits []edit
		switch os.Args[1] {
		case "roughen":
			edits = roughen(file)
		case "mutate":
			edits = mutate(file, random)
		default:
			trees[filepath.ToSlash(path)] = functions(file)
			return nil
		}
		sort.SliceStable(edits, func(i, j int) bool { return edits[i].from > edits[j].from })
		for _, e := range edits {
			text = text[:e.from-1] + e.text + text[e.to-1:]
		}
		return os.WriteFile(path, []byte(text), 0o644)
	}))
	must(0, json.NewEncoder(os.Stdout).Encode(trees))
}
