package trust

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// name is a word of a script that may be a path.
type name struct {
	path            string
	followsVariable bool
}

// variable stands in a word for what is known only as it runs.
const variable = "\x00"

func nameOf(word string) name {
	end := strings.LastIndex(word, variable)
	return name{path: word[end+1:], followsVariable: end >= 0}
}

var (
	// A script within quotes, and a server's arguments, still have their variables as they were written.
	writtenVariable = regexp.MustCompile(`\$\{\w+(?::-([^}]*))?\}|\$\w+`)
	// This comes before a script that a shell is given, as in sh -ec.
	shellOption = regexp.MustCompile(`^-[a-z]*c$`)
	separators  = regexp.MustCompile(`[\s=;&|()<>'",]+`)
)

const maxFolders = 8

// namesIn lists the words of a script that may be paths, and the parts of each, since a word may be a script too.
// It lists them again under each folder that the script changes to.
func namesIn(script string) (names []name) {
	var words, folders []string
	isValid := walkWords(script, func(word *syntax.Word, call *syntax.CallExpr) {
		words = append(words, spell(word.Parts))
		if at := slices.Index(call.Args, word); at > 0 && shellOption.MatchString(call.Args[at-1].Lit()) {
			names = append(names, namesIn(strings.ReplaceAll(spell(word.Parts), variable, "$_"))...)
		}
		if len(call.Args) > 1 && call.Args[0].Lit() == "cd" && call.Args[1] == word && len(folders) < maxFolders {
			folders = append(folders, spell(word.Parts))
		}
	})
	if !isValid {
		words = []string{script}
	}
	for _, word := range words {
		marked := writtenVariable.ReplaceAllString(word, variable)
		parts := append(separators.Split(marked, -1), marked)
		if strings.Contains(word, ":-") {
			parts = append(parts, writtenVariable.ReplaceAllString(word, "$1"))
		}
		for _, part := range parts {
			names = append(names, nameOf(part))
			for _, folder := range folders {
				names = append(names, nameOf(folder+"/"+part))
			}
		}
	}
	return names
}

var writes = []syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}

// walkWords visits each word of a script, with the latest command that has begun. It leaves out the files that the
// script only writes to.
func walkWords(script string, visit func(*syntax.Word, *syntax.CallExpr)) (isValid bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return false
	}
	call, written := &syntax.CallExpr{}, map[*syntax.Word]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			written[node.Word] = slices.Contains(writes, node.Op)
		case *syntax.CallExpr:
			call = node
			for _, argument := range node.Args {
				written[argument] = node.Args[0].Lit() == "tee" || node.Args[0].Lit() == "touch"
			}
		case *syntax.Word:
			if !written[node] {
				visit(node, call)
			}
		}
		return true
	})
	return true
}

// spell writes a word with no quotes, and with a mark for each variable.
func spell(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(spell(part.Parts))
		default:
			word.WriteString(variable)
		}
	}
	return word.String()
}
