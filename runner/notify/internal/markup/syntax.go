package markup

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// syntax is CommonMark less the two things that hide text, raw HTML and link definitions (which a log line
// such as "[ERROR]: timeout" would be), plus ~~strikethrough~~ and bare URLs. goldmark's own extensions for
// those would slow down every start of the program.
var syntax = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(),
			parser.NewListItemParser(), parser.NewCodeBlockParser(), parser.NewATXHeadingParser(),
			parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser())...),
		parser.WithInlineParsers(inOrder[parser.InlineParser](
			parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(),
			parser.NewEmphasisParser(), strikeParser{}, urlParser{})...),
	)
})

func inOrder[P any](parsers ...P) []util.PrioritizedValue[P] {
	values := make([]util.PrioritizedValue[P], len(parsers))
	for i, p := range parsers {
		values[i] = util.Prioritized(p, i)
	}
	return values
}

// struck is the node for ~~strikethrough~~.
type struck struct{ ast.Emphasis }

type strikeParser struct{}

func (strikeParser) Trigger() []byte         { return []byte{'~'} }
func (strikeParser) IsDelimiter(c byte) bool { return c == '~' }
func (strikeParser) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	return opener.Char == closer.Char
}
func (strikeParser) OnMatch(int) ast.Node {
	node := &struck{}
	node.Init(node)
	return node
}

func (p strikeParser) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, _ := block.PeekLine()
	if block.PrecedingCharacter() == '~' || len(line)-len(bytes.TrimLeft(line, "~")) != 2 {
		return nil
	}
	return parser.ParseDelimiter(block, 2, p, pc)
}

// urlParser takes the rest of a bare URL as it is, so that /__init__.py in one does not turn bold.
type urlParser struct{}

func (urlParser) Trigger() []byte { return []byte{':'} }

func (urlParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, segment := block.PeekLine()
	before := bytes.TrimSuffix(block.Source()[:segment.Start], []byte("s"))
	if !bytes.HasPrefix(line, []byte("://")) || !bytes.HasSuffix(before, []byte("http")) {
		return nil
	}
	end := bytes.IndexFunc(line, endsURL)
	if end < 0 {
		end = len(line)
	}
	rest := trimURL(string(line[:end]))
	block.Advance(len(rest))
	return ast.NewText(text.NewSingleLineValueFromString(rest, text.IdentityDecoder))
}

// endsURL reports whether c cannot be in a bare URL: a space, or a sign of some markup or of CJK prose.
func endsURL(c rune) bool {
	return c <= ' ' || strings.ContainsRune("<>\"`\\|[]", c) || c > '~' && !inWord(c)
}

// trimURL leaves out the punctuation after a URL that belongs to the sentence.
func trimURL(url string) string {
	unopened := strings.Count(url, ")") - strings.Count(url, "(")
	for {
		url = strings.TrimRight(url, ".,:;!?'*_~")
		if unopened <= 0 || !strings.HasSuffix(url, ")") {
			return url
		}
		url, unopened = url[:len(url)-1], unopened-1
	}
}

var (
	// urlOrMention finds the start of a bare URL, or an @name that is not part of an address or a path.
	urlOrMention = pattern(`https?://[\pL\pN]|\B@\w+`)
	languageName = pattern(`^[\w+#.-]{1,20}$`)
	tableRule    = pattern(`^\|? *:?-+:? *(\| *:?-+:? *)+\|?$`)
	itemNumber   = pattern(`\d+`)
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
