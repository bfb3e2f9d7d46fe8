package shellslot

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// refusal names the place where the shell would read a value again, or not at all. It looks at
// each node from the value up to the root, and returns "" if the value stays data throughout.
func refusal(nodes []syntax.Node) string {
	// In $(( $(wc -l FILE) )) the sum sees wc's output and not the value, unlike with echo.
	echoed, consumed := false, false
	for i := len(nodes) - 2; i >= 0; i-- {
		child := nodes[i+1]
		if place := arithmetic(nodes[i], child); place != "" && !consumed {
			return place
		}
		var place string
		switch node := nodes[i].(type) {
		case *syntax.CmdSubst:
			consumed, echoed = consumed || !echoed, false
		case *syntax.CallExpr:
			if index := slices.IndexFunc(node.Args, func(word *syntax.Word) bool { return word == child }); index >= 0 {
				words := spell(node.Args)
				place, echoed = inArguments(words, index), words[0] == "echo" || words[0] == "printf"
			}
		case *syntax.DeclClause:
			place = inDeclaration(node, child)
		case *syntax.UnaryTest:
			if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar {
				place = "after " + node.Op.String()
			}
		case *syntax.Redirect:
			place = inRedirect(node, child, nodes[i-1])
			echoed = node.Hdoc != nil || node.Op == syntax.WordHdoc
		case *syntax.BinaryCmd:
			if piped := node.Op == syntax.Pipe || node.Op == syntax.PipeAll; piped && node.X == child && echoed && !consumed && isFedScript(node.Y) {
				place = inFedScript
			}
		case *syntax.CoprocClause:
			if node.Name == child {
				place = asName
			}
		}
		if place != "" {
			return place
		}
	}
	return ""
}

const (
	asName      = "as a command's name"
	asVariable  = "as a variable's name"
	inSubscript = "in a subscript"
	inFedScript = "in a script that is fed to a shell"
)

// arithmetic names the place if the shell evaluates child as a sum, which can run commands.
func arithmetic(parent, child syntax.Node) string {
	switch parent := parent.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop:
		return "in arithmetic"
	case *syntax.LetClause:
		return "in let"
	case *syntax.BinaryTest:
		if slices.Contains([]syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}, parent.Op) {
			return "in a numeric [[ ]] test"
		}
	case *syntax.ParamExp:
		if parent.Index == child || parent.Slice != nil {
			return inSubscript
		}
	case *syntax.Assign:
		if parent.Index == child {
			return inSubscript
		}
	case *syntax.ArrayElem:
		if parent.Index == child {
			return inSubscript
		}
	}
	return ""
}

// inDeclaration lets through only the plain NAME=value of export, local and readonly.
func inDeclaration(clause *syntax.DeclClause, child syntax.Node) string {
	plain := slices.Contains([]string{"export", "local", "readonly"}, clause.Variant.Value) &&
		!slices.ContainsFunc(clause.Args, func(arg *syntax.Assign) bool { return arg.Name == nil })
	if _, assigned := child.(*syntax.Assign); plain && assigned {
		return ""
	}
	return "in " + clause.Variant.Value
}

func inRedirect(redirect *syntax.Redirect, child, statement syntax.Node) string {
	document := redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc
	switch {
	case redirect.Op == syntax.DplOut || redirect.Op == syntax.DplIn:
		return "after " + redirect.Op.String() // bash expands that word twice
	case document && redirect.Word == child:
		return "in a here-document's delimiter"
	case document && (redirect.Word.Lit() == "" || strings.Contains(redirect.Word.Lit(), `\`)):
		return "in a quoted here-document"
	case (document || redirect.Op == syntax.WordHdoc) && isFedScript(statement.(*syntax.Stmt)):
		return inFedScript
	}
	return ""
}

// isFedScript reports whether a statement is a shell that takes its script from standard input.
func isFedScript(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		return false
	}
	words := spell(call.Args)
	if words = words[nameIndex(words):]; len(words) == 0 || !isShell(words[0]) {
		return false
	}
	operand, flags := shellOperand(words)
	return !strings.Contains(flags, "c") && (operand >= len(words) || strings.Contains(flags, "s"))
}

func inArguments(words []string, index int) string {
	start := nameIndex(words)
	if index == start || index == 0 {
		return asName
	}
	// A shell may be started by any other command, as in `find -exec sh -c`.
	for i, word := range words[:index] {
		if isShell(word) {
			if operand, flags := shellOperand(words[i:]); i+operand == index && strings.Contains(flags, "c") {
				return "in the script of " + path.Base(word) + " -c"
			}
		}
	}
	if index < start {
		return ""
	}
	previous := words[index-1]
	switch name := words[start]; name {
	case "eval", "trap", "alias", "let", "declare", "typeset", "local", "export", "readonly":
		return "in " + name
	case "su", "runuser", "flock":
		if previous == "-c" || previous == "--command" {
			return "in the script of " + name + " -c"
		}
	case "test", "[", "printf":
		if previous == "-v" {
			return "after -v"
		}
	case "unset":
		return asVariable
	case "read", "mapfile", "readarray":
		if !strings.HasPrefix(previous, "-") || !strings.ContainsAny(previous[len(previous)-1:], "dinNpu") {
			return asVariable
		}
	}
	return ""
}

// nameIndex finds the command that runs, behind prefixes such as sudo. It is len(words) if none does.
func nameIndex(words []string) int {
	i := 0
	for i < len(words) {
		prefix := path.Base(words[i])
		var valued string // the prefix's options that take the next word
		switch prefix {
		case "builtin", "command", "nohup", "setsid":
		case "exec":
			valued = "a"
		case "env":
			valued = "uC"
		case "nice":
			valued = "n"
		case "sudo", "doas":
			valued = "CDghpRTUu"
		case "timeout":
			valued = "ks"
		default:
			return i
		}
		for i++; i < len(words) && (strings.HasPrefix(words[i], "-") || strings.Contains(words[i], "=")); i++ {
			if prefix == "command" && strings.EqualFold(words[i], "-v") {
				return len(words)
			}
			if words[i][0] == '-' && !strings.HasPrefix(words[i], "--") && strings.ContainsAny(words[i][len(words[i])-1:], valued) {
				i++
			}
		}
		if prefix == "timeout" {
			i++ // its duration
		}
	}
	return len(words)
}

func isShell(word string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh"}, path.Base(word))
}

// shellOperand returns the index of the first word after a shell's options, and their letters.
func shellOperand(words []string) (index int, flags string) {
	for index = 1; index < len(words) && strings.IndexAny(words[index], "-+") == 0; index++ {
		if word := words[index]; !strings.HasPrefix(word, "--") {
			flags += word[1:]
			if strings.ContainsAny(word, "oO") {
				index++
			}
		}
	}
	return index, flags
}

// spell returns the literal text of each word, without quotes or expansions.
func spell(words []*syntax.Word) []string {
	spelled := make([]string, len(words))
	for i, word := range words {
		syntax.Walk(word, func(node syntax.Node) bool {
			spelled[i] += strings.ReplaceAll(textOf(node), `\`, "")
			switch node.(type) {
			case *syntax.Word, *syntax.DblQuoted:
				return true
			}
			return false
		})
	}
	return spelled
}
