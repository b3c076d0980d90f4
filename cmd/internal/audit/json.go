package audit

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"admitc.dev/admitc/cmd/internal/report"
)

// jsonStream writes {"results": […], "errors": […], "summary": {…}}.
type jsonStream struct {
	w               io.Writer
	results, faults *report.Array
	heldFaults      spool
}

func newJSONStream(w io.Writer) (*jsonStream, error) {
	j := &jsonStream{w: w, results: report.NewArray(w)}
	j.faults = report.NewArray(&j.heldFaults)
	_, err := io.WriteString(w, `{"results": `)
	return j, err
}

func (j *jsonStream) Fault(fault Fault) error { return j.faults.Add(fault) }

func (j *jsonStream) close(summary any) error {
	defer j.heldFaults.discard()
	encoded, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	if err := errors.Join(j.results.Close(), j.faults.Close()); err != nil {
		return err
	}
	_, err = io.Copy(j.w, io.MultiReader(
		strings.NewReader(",\n\"errors\": "), j.heldFaults.reader(), strings.NewReader(",\n\"summary\": "+string(encoded)+"}\n")))
	return err
}

type jsonWriter struct{ *jsonStream }

// JSON writes a result for each object about which there is something to say.
func JSON(w io.Writer) (Writer, error) {
	stream, err := newJSONStream(w)
	return jsonWriter{stream}, err
}

func (j jsonWriter) Finding(f *Finding) error {
	if f.isClean() {
		return nil
	}
	return j.results.Add(f)
}

func (j jsonWriter) Close(s *Summary) error { return j.close(s) }

func (n notJudged) MarshalJSON() ([]byte, error) { return json.Marshal(n.sorted()) }
