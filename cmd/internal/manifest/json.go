package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

func startsJSON(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

// isJSONSequence reports whether more follows a JSON object, as in jq's output.
func isJSONSequence(text []byte) bool {
	if !startsJSON(text) {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	return decoder.Decode(new(json.RawMessage)) == nil && startsJSON(text[decoder.InputOffset():])
}

// splitJSON reads JSON objects up to the end of the stream.
func (s *splitter) splitJSON(stream io.Reader) error {
	j := jsonSplitter{splitter: s}
	j.decoder = json.NewDecoder(io.TeeReader(stream, &j.unread))
	for {
		token, err := j.decoder.Token()
		if errors.Is(err, io.EOF) {
			j.release(j.decoder.InputOffset() + int64(j.unread.Len()))
			s.text = nil
			return nil
		}
		if err == nil && token != json.Delim('{') {
			err = errors.New("want an object")
		}
		if err == nil {
			err = j.object()
		}
		if _, located := errors.AsType[*Error](err); located || errors.Is(err, errStopped) {
			return err
		}
		if err != nil {
			j.release(j.decoder.InputOffset())
			return s.fault(s.start, "bad JSON: "+err.Error())
		}
	}
}

type jsonSplitter struct {
	*splitter
	decoder *json.Decoder
	// unread is the input from offset on, which is on the splitter's line start.
	unread bytes.Buffer
	offset int64
}

// release returns the input up to an offset, and forgets it.
func (j *jsonSplitter) release(upTo int64) []byte {
	text := j.unread.Next(int(upTo - j.offset))
	j.offset, j.start = upTo, j.start+countLines(text)
	return text
}

// emitFrom hands out the input between an offset and the decoder's.
func (j *jsonSplitter) emitFrom(begin int64, list typeMeta) error {
	j.release(begin)
	line := j.start
	return j.emit(bytes.Clone(j.release(j.decoder.InputOffset())), line, list)
}

// object reads on from an opening brace. kubectl writes items before kind, so
// an object that has items is taken for a List.
func (j *jsonSplitter) object() error {
	begin, isList := j.decoder.InputOffset()-1, false
	var own typeMeta
	for j.decoder.More() {
		key, err := j.decoder.Token()
		switch {
		case err != nil:
		case key == "items":
			isList, err = true, j.items(own)
		case key == "apiVersion":
			err = j.decoder.Decode(&own.apiVersion)
		case key == "kind":
			err = j.decoder.Decode(&own.kind)
		default:
			err = j.decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	if _, err := j.decoder.Token(); err != nil || isList {
		return err
	}
	return j.emitFrom(begin, typeMeta{})
}

func (j *jsonSplitter) items(list typeMeta) error {
	switch token, err := j.decoder.Token(); {
	case err != nil || token == nil:
		return err
	case token != json.Delim('['):
		return errors.New("items is not a list")
	}
	for j.decoder.More() {
		var item json.RawMessage
		if err := j.decoder.Decode(&item); err != nil {
			return err
		}
		if err := j.emitFrom(j.decoder.InputOffset()-int64(len(item)), list); err != nil {
			return err
		}
	}
	_, err := j.decoder.Token()
	return err
}
