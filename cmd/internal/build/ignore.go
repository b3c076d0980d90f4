package build

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"admitc.dev/admitc/compiler/document"
)

const ignoreFile = ".admitcignore"

// An ignoreRule is one line of an ignore file, or one --exclude, with gitignore's meaning.
type ignoreRule struct {
	// folder is absolute. The glob is for the paths below it.
	folder, glob         string
	negated, foldersOnly bool
}

// ignoreRules are in rising precedence.
type ignoreRules []ignoreRule

// add reads a pattern that is relative to a folder.
func (r ignoreRules) add(folder, pattern string) (ignoreRules, error) {
	rule, glob := ignoreRule{folder: folder}, strings.TrimRight(pattern, " ")
	if strings.HasSuffix(glob, `\`) && glob != pattern {
		glob += " "
	}
	glob, rule.negated = strings.CutPrefix(glob, "!")
	glob, rule.foldersOnly = strings.CutSuffix(glob, "/")
	if glob == "" {
		return r, nil
	}
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	if strings.HasSuffix(glob, "/**") {
		glob += "/*" // what is inside, and not the folder itself
	}
	rule.glob = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(glob, "/"))
	if !doublestar.ValidatePattern(rule.glob) {
		return nil, fmt.Errorf("%q is no valid pattern", pattern)
	}
	return append(slices.Clip(r), rule), nil
}

// addFileIn reads a folder's ignore file, if it has one.
func (r ignoreRules) addFileIn(folder string) (ignoreRules, error) {
	name := filepath.Join(folder, ignoreFile)
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	for i, line := range document.Lines(content) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		if r, err = r.add(absolute(folder), line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	return r, nil
}

// rulesAbove reads the ignore files of the folders above one: up to the root of its
// Git repository or, outside of one, up to the working directory.
func rulesAbove(folder string) (rules ignoreRules, err error) {
	var above []string
	withinWorkingDirectory := 0
	for folder = absolute(folder); !exists(filepath.Join(folder, ".git")); {
		if folder == absolute(".") {
			withinWorkingDirectory = len(above)
		}
		if folder == filepath.Dir(folder) {
			above = above[:withinWorkingDirectory]
			break
		}
		folder = filepath.Dir(folder)
		above = append(above, folder)
	}
	for _, folder := range slices.Backward(above) {
		if rules, err = rules.addFileIn(folder); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// excludeRules makes patterns relative both to the working directory and to the folder that is being read.
func excludeRules(patterns []string, folder string) (rules ignoreRules, err error) {
	for _, pattern := range patterns {
		bases := []string{absolute("."), absolute(folder)}
		if rest, dotted := strings.CutPrefix(pattern, "./"); dotted {
			pattern = "/" + rest
		} else if strings.HasPrefix(pattern, "../") || filepath.IsAbs(pattern) {
			// Shells complete such paths, which no pattern of gitignore could match.
			base, glob := doublestar.SplitPattern(strings.TrimSuffix(filepath.ToSlash(pattern), "/"))
			if rules, err = rules.add(absolute(base), "/"+glob); err != nil {
				return nil, fmt.Errorf("--exclude: %w", err)
			}
		}
		for _, base := range bases {
			if rules, err = rules.add(base, pattern); err != nil {
				return nil, fmt.Errorf("--exclude: %w", err)
			}
		}
	}
	return rules, nil
}

// ignores reports whether the last rule that matches a path leaves it out.
func (r ignoreRules) ignores(path string, isFolder bool) bool {
	for _, rule := range slices.Backward(r) {
		relative, err := filepath.Rel(rule.folder, absolute(path))
		if err == nil && relative != "." && filepath.IsLocal(relative) && (isFolder || !rule.foldersOnly) &&
			doublestar.MatchUnvalidated(rule.glob, filepath.ToSlash(relative)) {
			return !rule.negated
		}
	}
	return false
}

// ignoresAnyOf is ignores for a path and each of the folders above it.
func (r ignoreRules) ignoresAnyOf(path string, isFolder bool) bool {
	for path = absolute(path); path != filepath.Dir(path); path, isFolder = filepath.Dir(path), true {
		if r.ignores(path, isFolder) {
			return true
		}
	}
	return false
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
