package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
)

// Level is how grave SARIF takes a result to be.
type Level string

// SARIF's levels.
const (
	LevelError   Level = "error"
	LevelWarning Level = "warning"
	LevelNote    Level = "note"
)

// Finding is one result in a SARIF log.
type Finding struct {
	Rule string
	// About describes the rule.
	About   string
	Level   Level
	Message string
	Pos     diag.Pos
	// Subject names the object that the result is about, if there is one.
	Subject string
	Related []diag.Note
}

// SARIF writes a SARIF 2.1.0 log as its results come.
type SARIF struct {
	w       io.Writer
	results *Array
	rules   map[string]string
}

// NewSARIF starts a log.
func NewSARIF(w io.Writer) (*SARIF, error) {
	_, err := io.WriteString(w, `{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{"results": `)
	return &SARIF{w: w, results: NewArray(w), rules: map[string]string{}}, err
}

// Add writes a result.
func (s *SARIF) Add(finding Finding) error {
	s.rules[finding.Rule] = finding.About
	result := sarifResult{RuleID: finding.Rule, Level: finding.Level, Message: sarifText{finding.Message}}
	location := sarifLocation{Physical: physicalLocation(finding.Pos)}
	if location.Physical == nil {
		// GitHub refuses a log in which any result lacks one, so what lies in no file gets a path of its own.
		path := "cluster/" + strings.ReplaceAll(cmp.Or(finding.Subject, "unknown"), " ", "/")
		location.Physical = physicalLocation(diag.Pos{File: path, Line: 1})
	}
	if finding.Subject != "" {
		location.Logical = []sarifLogical{{Name: finding.Subject, Kind: "resource"}}
	}
	result.Locations = []sarifLocation{location}
	for i, note := range finding.Related {
		result.Related = append(result.Related, sarifLocation{ID: i + 1, Physical: physicalLocation(note.Pos), Message: &sarifText{note.Message}})
	}
	return s.results.Add(result)
}

// Close ends the log, with the rules that its results name.
func (s *SARIF) Close() error {
	driver := sarifDriver{Name: "admitc", Rules: []sarifRule{}}
	for _, id := range slices.Sorted(maps.Keys(s.rules)) {
		driver.Rules = append(driver.Rules, sarifRule{ID: id, Description: sarifText{s.rules[id]}})
	}
	encoded, err := json.Marshal(driver)
	if err != nil {
		return err
	}
	if err := s.results.Close(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(s.w, `, "columnKind": "unicodeCodePoints", "tool": {"driver": %s}}]}`+"\n", encoded)
	return err
}

func physicalLocation(pos diag.Pos) *sarifPhysical {
	if pos.File == "" {
		return nil
	}
	uri := url.URL{Path: filepath.ToSlash(pos.File)}
	if filepath.IsAbs(pos.File) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return &sarifPhysical{Artifact: sarifArtifact{uri.String()}, Region: sarifRegion{pos.Line, pos.Column, pos.EndLine, pos.EndColumn}}
}

type (
	sarifDriver struct {
		Name  string      `json:"name"`
		Rules []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		Level     Level           `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
		Related   []sarifLocation `json:"relatedLocations,omitempty"`
	}
	sarifLocation struct {
		ID       int            `json:"id,omitempty"`
		Physical *sarifPhysical `json:"physicalLocation,omitempty"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
		Message  *sarifText     `json:"message,omitempty"`
	}
	sarifPhysical struct {
		Artifact sarifArtifact `json:"artifactLocation"`
		Region   sarifRegion   `json:"region,omitzero"`
	}
	sarifArtifact struct {
		URI string `json:"uri"`
	}
	sarifRegion struct {
		Line      int `json:"startLine,omitempty"`
		Column    int `json:"startColumn,omitempty"`
		EndLine   int `json:"endLine,omitempty"`
		EndColumn int `json:"endColumn,omitempty"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
		Kind string `json:"kind"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)
