// Package yamltree turns YAML text into a small tree with positions. Aliases and merge keys are
// resolved, scalars keep their spelling, and YAML's traps become mistakes with hints.
package yamltree

// Kind is the shape of a Node.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Map
	// Broken stands where a mistake has been reported already, so that readers can pass over it.
	Broken
)

// Node is one YAML value. An alias shares the node of its anchor.
type Node struct {
	Kind      Kind
	Plain     bool // a scalar without quotes, which may be a number or a boolean
	Commented bool // a plain scalar that a # ended
	Offset    int  // in bytes from the start of the text
	Text      string
	Items     []*Node
	Pairs     []Pair

	extent extent
}

// Pair is one entry of a map. Its key is a scalar.
type Pair struct{ Key, Value *Node }

// Mistake is something wrong at a place in the text.
type Mistake struct {
	Offset        int
	Message, Hint string
}

// Get returns the value of a map's key, or nil. A nil Node has no keys.
func (n *Node) Get(key string) *Node {
	if n != nil {
		for _, pair := range n.Pairs {
			if pair.Key.Text == key {
				return pair.Value
			}
		}
	}
	return nil
}

const (
	maxDepth = 64
	maxNodes = 200_000
	maxBytes = 32 << 20

	tooDeep = "this is nested more than 64 levels deep"
	tooBig  = "this is too large: the limit is 200,000 values and 32 MiB of text once aliases are expanded"
)

// extent is the size of a node with its aliases expanded.
type extent struct{ nodes, bytes, depth int }

func (e *extent) include(child *Node) {
	e.nodes += 1 + child.extent.nodes
	e.bytes += len(child.Text) + child.extent.bytes
	e.depth = max(e.depth, 1+child.extent.depth)
}
