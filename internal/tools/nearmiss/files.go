package nearmiss

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// reshapeRead turns a range of lines into an offset and a limit.
func reshapeRead(c *translation) error {
	if ends, _ := List(c.Arguments["view_range"]); len(ends) == 2 {
		if err := cmp.Or(c.set("offset", ends[0], "view_range"), c.set("end_line", ends[1], "view_range")); err != nil {
			return err
		}
	}
	if c.text("mode") == "slice" {
		c.drop("mode")
	}
	if depth, _ := Integer(c.Arguments["depth"]); depth > 1 || c.Arguments["ignore"] != nil {
		return wire.Invalidf(`read_file lists one whole folder: for more, or less, use glob with a pattern such as "*/*"`)
	} else if depth == 1 {
		c.drop("depth")
	}
	first, _ := Integer(c.Arguments["offset"])
	switch last, given := Integer(c.Arguments["end_line"]); {
	case given && last == -1:
		c.drop("end_line")
	case given && first >= 0 && last >= max(first, 1):
		return c.set("limit", encode(last-max(first, 1)+1), "end_line")
	}
	if c.Arguments["path"] == nil && (c.written == "ls" || c.written == "listdir" || c.written == "listdirectory") {
		c.Arguments["path"] = encode(".")
	}
	return nil
}

func reshapeWrite(c *translation) error {
	if c.text("mode") == "overwrite" {
		c.drop("mode")
	}
	if c.takeBoolean("append") || c.text("mode") == "append" {
		return wire.Invalidf("write_file cannot append, and would replace the file: " +
			"use edit_file, with the last line as old_string, and that line and the new ones as new_string")
	}
	return nil
}

func reshapeEdit(c *translation) error {
	return cmp.Or(c.rename(editNames), c.eachIn("edits", func(edit Arguments) error { return edit.rename(editNames) }))
}

func reshapeSearch(c *translation) error {
	if c.takeBoolean("include_ignored") {
		return wire.Invalidf("there is no include_ignored: to search what .gitignore excludes, name it in path")
	}
	if c.takeBoolean("include_dirs") {
		return wire.Invalidf("%s finds only files: read_file lists a folder, with the folders in it", c.tool)
	}
	return nil
}

// fileTypes has globs for the most common of ripgrep's types.
var fileTypes = map[string]string{
	"c": "*.[chH]", "cpp": "*.{C,cc,cpp,cxx,h,H,hh,hpp,hxx,inl}", "cs": "*.cs", "csharp": "*.cs", "css": "*.{css,scss}",
	"go": "*.go", "html": "*.{htm,html,ejs}", "java": "*.{java,jsp,properties}", "js": "*.{js,jsx,cjs,mjs,vue}",
	"json": "*.json", "kotlin": "*.{kt,kts}", "markdown": "*.{md,mdx,markdown}", "md": "*.{md,mdx,markdown}",
	"php": "*.{php,phtml}", "py": "*.{py,pyi}", "python": "*.{py,pyi}", "ruby": "{*.rb,*.gemspec,Gemfile,Rakefile}",
	"rust": "*.rs", "sh": "*.{sh,bash,zsh}", "sql": "*.sql", "swift": "*.swift", "toml": "*.toml",
	"ts": "*.{ts,tsx,cts,mts}", "typescript": "*.{ts,tsx,cts,mts}", "yaml": "*.{yaml,yml}",
}

func reshapeGrep(c *translation) (err error) {
	c.drop("-n") // Lines always have their numbers.
	var globs []string
	if json.Unmarshal(c.Arguments["glob"], &globs) == nil {
		c.Arguments["glob"] = encode(strings.Join(globs, ","))
	}
	if sensitive, given := Boolean(c.Arguments["case_sensitive"]); given {
		err = c.set("ignore_case", encode(!sensitive), "case_sensitive")
	}
	switch c.text("output_mode") {
	case "content":
		c.drop("output_mode")
	case "files_with_matches":
		err = cmp.Or(err, c.set("files_only", encode(true), "output_mode"))
	case "count", "count_matches":
		err = cmp.Or(err, c.set("count", encode(true), "output_mode"))
	}
	if kind := c.text("type"); fileTypes[kind] != "" {
		err = cmp.Or(err, c.set("type_glob", encode(fileTypes[kind]), "type"))
	} else if kind != "" {
		return wire.Invalidf(`the type %q is not known: give a glob, such as "*.%[1]s"`, text.OneLine(kind, 40))
	}
	return cmp.Or(err, reshapeSearch(c))
}
