package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The validator cannot be interrupted, and takes time exponential in how a schema refers to itself. So its
// steps are counted first, by a walk that goes wherever it could go.
const (
	// MaxSchemaDepth is in levels of JSON. A nested object takes two.
	MaxSchemaDepth = 64
	// maxBranches is the subschemas that one value may be held to, with every reference followed.
	maxBranches = 10_000
	// maxSteps is the pairs of a value and a subschema that one answer may take, about a second's work.
	maxSteps = 1_000_000
)

// value is any JSON.
type value = any

// node is a subschema, by the values that its own subschemas apply to.
type node struct {
	pointer    string
	keywords   map[string]value
	same       []*node // the value itself
	named      map[string]*node
	members    []*node // any member of an object
	positioned []*node
	elements   []*node // any element of an array
	branches   int     // zero until it has been counted, and -1 meanwhile
}

// outline is the nodes of a schema, by their JSON pointers.
type outline struct {
	root  value
	nodes map[string]*node
}

func checkDepth(schema []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(schema))
	for depth := 0; depth <= MaxSchemaDepth; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return nil //nolint:nilerr // the parser words what is wrong with it
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
	return fmt.Errorf("it nests more than %d levels deep: flatten it", MaxSchemaDepth)
}

// outlineOf refuses a schema that refers to itself without going into the value, or that branches too often.
func outlineOf(schema []byte) (*node, error) {
	o := outline{nodes: map[string]*node{}}
	if err := json.Unmarshal(schema, &o.root); err != nil {
		return nil, err
	}
	root, err := o.read("", o.root)
	for _, pointer := range slices.Sorted(maps.Keys(o.nodes)) {
		if err == nil {
			err = o.nodes[pointer].countBranches()
		}
	}
	return root, err
}

var (
	escapePointer   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")
)

func (o outline) read(pointer string, schema value) (_ *node, err error) {
	if known := o.nodes[pointer]; known != nil {
		return known, nil
	}
	n := &node{pointer: pointer, named: map[string]*node{}}
	o.nodes[pointer] = n
	n.keywords, _ = schema.(map[string]value)
	for keyword, content := range n.keywords {
		if err := o.readKeyword(n, keyword, content); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (o outline) readKeyword(n *node, keyword string, content value) (err error) {
	at := n.pointer + "/" + keyword
	add := func(to *[]*node, pointer string, schema value) {
		inner, readErr := o.read(pointer, schema)
		*to, err = append(*to, inner), cmp.Or(err, readErr)
	}
	list, isList := content.([]value)
	byName, _ := content.(map[string]value)
	addEach := func(to *[]*node) {
		for i, schema := range list {
			add(to, at+"/"+strconv.Itoa(i), schema)
		}
		for name, schema := range byName {
			add(to, at+"/"+escapePointer.Replace(name), schema)
			if keyword == "properties" {
				n.named[name] = (*to)[len(*to)-1]
			}
		}
	}
	switch written, _ := content.(string); {
	case keyword == "$ref" && (written == "#" || strings.HasPrefix(written, "#/")):
		target, _ := url.PathUnescape(written[1:])
		add(&n.same, target, o.find(target))
	case keyword == "$ref", keyword == "$dynamicRef", keyword == "$id" && n.pointer != "":
		return fmt.Errorf(`%s is not supported here: use references such as "#/$defs/name"`, keyword)
	case slices.Contains([]string{"not", "if", "then", "else"}, keyword):
		add(&n.same, at, content)
	case slices.Contains([]string{"allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"}, keyword):
		addEach(&n.same)
	case slices.Contains([]string{"properties", "$defs", "definitions"}, keyword):
		addEach(new([]*node))
	case keyword == "patternProperties":
		addEach(&n.members)
	case slices.Contains([]string{"additionalProperties", "unevaluatedProperties", "propertyNames"}, keyword):
		add(&n.members, at, content)
	case keyword == "prefixItems", keyword == "items" && isList:
		addEach(&n.positioned)
	case slices.Contains([]string{"items", "additionalItems", "unevaluatedItems", "contains"}, keyword):
		add(&n.elements, at, content)
	}
	return err
}

func (o outline) find(pointer string) value {
	found := o.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		members, _ := found.(map[string]value)
		elements, _ := found.([]value)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(elements) {
			found = elements[i]
		} else {
			found = members[unescapePointer.Replace(step)]
		}
	}
	return found
}

func (n *node) countBranches() error {
	switch {
	case n.branches > 0:
		return nil
	case n.branches < 0: // Validating against it would overflow the stack, which ends the whole engine.
		return fmt.Errorf("#%s refers to itself without end", n.pointer)
	}
	n.branches = -1
	total := 1
	for _, inner := range n.same {
		if err := inner.countBranches(); err != nil {
			return err
		}
		total += inner.branches
	}
	n.branches = total
	if total > maxBranches {
		return fmt.Errorf("#%s holds one value to more than %d subschemas, once its references are followed: "+
			"simplify it", n.pointer, maxBranches)
	}
	return nil
}

// fitsBudget takes from budget the most steps that checking a value could take, and reports whether there were enough.
func (n *node) fitsBudget(checked value, budget *int) bool {
	if n == nil {
		return true
	}
	*budget--
	all := func(schemas []*node, checked value) bool {
		return !slices.ContainsFunc(schemas, func(schema *node) bool { return !schema.fitsBudget(checked, budget) })
	}
	if *budget < 0 || !all(n.same, checked) {
		return false
	}
	members, _ := checked.(map[string]value)
	for name, member := range members {
		*budget--
		if !n.named[name].fitsBudget(member, budget) || !all(n.members, member) {
			return false
		}
	}
	elements, _ := checked.([]value)
	for i, element := range elements {
		if i < len(n.positioned) && !n.positioned[i].fitsBudget(element, budget) || !all(n.elements, element) {
			return false
		}
	}
	return true
}
