package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"admitc.dev/admitc/compiler/runtime/eval"
)

// maxResponseBytes is more than an object that the values could be written into.
const maxResponseBytes = 4 << 20

type providerRequest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Request    struct {
		Keys []string `json:"keys"`
	} `json:"request"`
}

type providerResponse struct {
	Response *struct {
		Idempotent  bool   `json:"idempotent"`
		SystemError string `json:"systemError"`
		Items       []item `json:"items"`
	} `json:"response"`
}

type item struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
	Error string `json:"error"`
}

func (i item) answer() eval.Answer {
	value, isString := i.Value.(string)
	switch {
	case i.Error != "":
		return eval.Answer{Err: fmt.Errorf("%.200s", i.Error)}
	case !isString:
		return eval.Answer{Err: errors.New("the value is not a string")}
	}
	return eval.Answer{Value: value}
}

// An endpoint is where one provider listens.
type endpoint struct {
	url     string
	timeout time.Duration
	client  *http.Client
}

func (e *endpoint) ask(ctx context.Context, keys []string) (map[string]eval.Answer, error) {
	limit := e.timeout
	// The failure policy is of no use once the API server has stopped waiting.
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)*9/10)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	answers, err := e.exchange(ctx, keys)
	// The context tells, not the error: a reply that our hanging up cuts short can end cleanly.
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("no response within %s", limit.Round(100*time.Millisecond))
	}
	return answers, err
}

func (e *endpoint) exchange(ctx context.Context, keys []string) (map[string]eval.Answer, error) {
	status, body, err := e.post(ctx, keys)
	if err != nil {
		return nil, err
	}
	return decode(status, body)
}

func (e *endpoint) post(ctx context.Context, keys []string) (status int, body []byte, err error) {
	question := providerRequest{APIVersion: "externaldata.gatekeeper.sh/v1beta1", Kind: "ProviderRequest"}
	question.Request.Keys = keys
	encoded, err := json.Marshal(question)
	if err != nil {
		return 0, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(encoded))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	// This is not sent. It lets the transport retry on a connection that was closed while idle.
	request.Header["Idempotency-Key"] = nil
	response, err := e.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1)); len(body) > maxResponseBytes {
		err = fmt.Errorf("the response is larger than %d MiB", maxResponseBytes>>20)
	}
	return response.StatusCode, body, err
}

func decode(status int, body []byte) (map[string]eval.Answer, error) {
	var decoded providerResponse
	err := json.Unmarshal(body, &decoded)
	reply := decoded.Response
	switch {
	case reply != nil && strings.TrimSpace(reply.SystemError) != "":
		return nil, fmt.Errorf("system error: %.200s", reply.SystemError)
	case status/100 != 2:
		return nil, fmt.Errorf("HTTP status %d", status)
	case err != nil:
		return nil, fmt.Errorf("malformed response: %w", err)
	case reply == nil:
		return nil, errors.New(`malformed response: it has no "response"`)
	case !reply.Idempotent:
		return nil, errors.New("the response is not marked idempotent")
	}
	answers := make(map[string]eval.Answer, len(reply.Items))
	for _, item := range reply.Items {
		answers[item.Key] = item.answer()
	}
	return answers, nil
}
