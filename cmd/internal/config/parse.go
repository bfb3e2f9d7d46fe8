package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	maxFileSize = 1 << 20
	maxDepth    = 64
)

// builder turns a syntax tree into nodes.
type builder struct {
	file     string
	lines    []string
	anchors  map[string]*node
	warnings []string
	problems []error
}

// parseYAML parses text. Unlike yamltree, it must take all that Hermes Agent does (tags, tabs, a section written twice),
// and its errors never quote the text, which may hold a key.
func parseYAML(file, text string) (root *node, warnings []string, err error) {
	if len(text) > maxFileSize {
		return nil, nil, fmt.Errorf("%s is over %d MiB", file, maxFileSize>>20)
	}
	if strings.ContainsRune(text, 0) {
		return nil, nil, fmt.Errorf("%s is not text: save it as UTF-8", file)
	}
	b := builder{file: file, lines: strings.Split(text, "\n"), anchors: map[string]*node{}}
	tokens := lexer.Tokenize(strings.TrimSuffix(text, "\n") + "\n") // the lexer loses a tag at the very end
	if deep := tooDeep(tokens); deep != nil {
		return nil, nil, fmt.Errorf("%s: nested over %d levels deep", b.place(deep), maxDepth)
	}
	parsed, err := parseTokens(tokens)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, nil, fmt.Errorf("%s: not valid YAML: %s", b.place(syntax.GetToken()), b.hint(syntax.GetToken()))
	} else if err != nil {
		return nil, nil, fmt.Errorf("%s: not valid YAML", file)
	}
	root = &node{place: file}
	for _, document := range parsed.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); directive {
			continue
		}
		switch body := b.build(document.Body); {
		case body.kind == null:
		case root.kind == null:
			root = body
		default:
			b.fail(body.place, "a second document starts here: remove the --- above it")
		}
	}
	return root, b.warnings, errors.Join(b.problems...)
}

// parseTokens is the library's parser, less two of its faults.
func parseTokens(tokens token.Tokens) (parsed *ast.File, err error) {
	defer func() {
		if recover() != nil { // it indexes past the tokens of some malformed texts
			err = errors.New("malformed")
		}
	}()
	// It would drop all that follows an empty document.
	tokens = slices.DeleteFunc(tokens, func(t *token.Token) bool { return t.Type == token.CommentType })
	tokens = slices.CompactFunc(tokens, func(a, b *token.Token) bool { return a.Type == token.DocumentHeaderType && b.Type == a.Type })
	return parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
}

// tooDeep finds nesting that would exhaust the parser's memory.
func tooDeep(tokens token.Tokens) *token.Token {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			if dashes++; t.Prev != nil && t.Prev.Position.Line != t.Position.Line {
				dashes = 1
			}
		}
		if brackets+dashes > maxDepth {
			return t
		}
	}
	return nil
}

func (b *builder) place(t *token.Token) string {
	if t == nil {
		return b.file
	}
	return fmt.Sprintf("%s:%d", b.file, t.Position.Line)
}

func (b *builder) fail(place, message string) {
	b.problems = append(b.problems, errors.New(place+": "+message))
}

// hint guesses at a syntax error from its line, since the parser's own words are cryptic.
func (b *builder) hint(t *token.Token) string {
	line := ""
	if t != nil && t.Position.Line >= 1 && t.Position.Line <= len(b.lines) {
		line = b.lines[t.Position.Line-1]
	}
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the ``` lines"
	case strings.ContainsRune(line, '\u00a0'):
		return "this line has a non-breaking space: use ordinary spaces"
	case strings.Contains(line, "${") && !strings.ContainsAny(line, `"'`):
		return `inside { } or [ ], put "${NAME}" in quotes`
	default:
		return `check the indentation, quotes and brackets here; a value that holds ": " or starts with one of * @ % & ! needs quotes`
	}
}

func (b *builder) build(source ast.Node) *node {
	if source == nil {
		return &node{place: b.file}
	}
	t := source.GetToken()
	n := &node{place: b.place(t)}
	switch source := source.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
	case *ast.AnchorNode:
		n = b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = n
	case *ast.AliasNode:
		if anchored, ok := b.anchors[source.Value.GetToken().Value]; ok {
			return anchored
		}
		b.fail(n.place, "a value that starts with * is an alias in YAML: put it in quotes")
	case *ast.TagNode:
		*n = *b.build(source.Value)
		if n.place = b.place(t); t.Value == "!!str" {
			n.quoted = true
		} else if !strings.HasPrefix(t.Value, "!!") {
			n.tag = t.Value
		}
	case *ast.MappingKeyNode:
		return b.build(source.Value)
	case *ast.LiteralNode:
		n.kind, n.text, n.quoted = scalar, source.Value.Value, true
	case *ast.SequenceNode:
		n.kind, n.flow = list, source.IsFlowStyle
		for _, item := range source.Values {
			n.items = append(n.items, b.rejoin(b.build(item)))
		}
	case *ast.MappingNode:
		n.kind, n.flow = mapping, source.IsFlowStyle
		b.fill(n, source.Values)
	case *ast.MappingValueNode:
		n.kind = mapping
		b.fill(n, []*ast.MappingValueNode{source})
	default:
		n.kind, n.text, n.quoted = scalar, t.Value, t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		if written := strings.TrimSpace(t.Origin); !n.quoted && strings.ReplaceAll(written, "\t", "") == t.Value {
			n.text = written // the lexer drops tabs
		}
	}
	return n
}

// rejoin mends a list's item such as host:8080, which the library cuts at the colon when the list is inside {...}.
func (b *builder) rejoin(item *node) *node {
	if len(item.entries) != 1 || item.flow {
		return item
	}
	e := item.entries[0]
	whole := e.key + ":" + e.value.text
	if e.value.kind != scalar || e.value.quoted || !strings.Contains(b.lines[min(e.line, len(b.lines))-1], whole) {
		return item
	}
	return &node{kind: scalar, place: e.place, text: whole}
}

func (b *builder) fill(n *node, pairs []*ast.MappingValueNode) {
	var inherited []*node
	for _, pair := range pairs {
		t := pair.Key.GetToken()
		e := entry{key: b.build(pair.Key).text, place: b.place(t), line: t.Position.Line, indent: t.Position.Column - 1, value: b.build(pair.Value)}
		if strings.TrimLeftFunc(e.key, unicode.IsSpace) != strings.TrimLeft(e.key, " ") {
			b.fail(e.place, "indented with non-breaking spaces, as text from a web page can be: use ordinary spaces")
		}
		if pair.Key.IsMergeKey() {
			inherited = append(inherited, e.value.asList()...)
		} else {
			b.add(n, e)
		}
	}
	for _, parent := range inherited {
		for _, e := range parent.entries {
			if n.find(e.key) == nil {
				n.entries = append(n.entries, e)
			}
		}
	}
}

// add adds an entry to a mapping. A section that is written twice, as happens when blocks are pasted in, counts both times.
func (b *builder) add(n *node, e entry) {
	switch earlier := n.find(e.key); {
	case earlier == nil:
		n.entries = append(n.entries, e)
	case e.value.kind == null || e.value == earlier.value:
	case earlier.value.kind == mapping && e.value.kind == mapping:
		both := *earlier.value
		both.entries = slices.Clone(both.entries)
		for _, inner := range e.value.entries {
			b.add(&both, inner)
		}
		earlier.value = &both
	default:
		b.warnings = append(b.warnings, fmt.Sprintf("%s: %s is also set on line %d; only this later one counts", e.place, e.key, earlier.line))
		*earlier = e
	}
}
