package awsrig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
)

var (
	credentialScope = regexp.MustCompile(`Credential=[^/]+/\d+/([^/]+)/([^/]+)/`)
	invokePath      = regexp.MustCompile(`^/2015-03-31/functions/(?:arn:aws:lambda:([^:]+):\d+:function:)?([^/:]+)(:[^/]+)?/invocations$`)
)

// route serves Lambda's Invoke and the mounted services itself, and passes the rest to moto.
func (a *AWS) route(w http.ResponseWriter, r *http.Request) {
	var region, service string
	if scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization")); scope != nil {
		region, service = scope[1], scope[2]
	}
	if path := invokePath.FindStringSubmatch(r.URL.Path); path != nil {
		if a.authorize(w, r) {
			a.serveInvoke(w, r, Call{Function: path[2], region: cmp.Or(path[1], region, Region), qualifier: path[3]})
		}
	} else if handler, ok := a.services.Load(service); ok {
		if a.authorize(w, r) {
			handler.(http.Handler).ServeHTTP(w, r)
		}
	} else {
		a.moto.proxy.ServeHTTP(w, r)
	}
}

// authorize asks the emulator whether the caller's role allows r. If not, it has written the refusal.
func (a *AWS) authorize(w http.ResponseWriter, r *http.Request) bool {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return false
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	question := r.Clone(r.Context())
	question.Body = io.NopCloser(bytes.NewReader(body))
	question.Header.Set("X-Rig-Only-Authorize", "true")

	answer := httptest.NewRecorder()
	a.moto.proxy.ServeHTTP(answer, question)
	if answer.Code == http.StatusNoContent {
		return true
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
	return false
}

func (a *AWS) serveInvoke(w http.ResponseWriter, r *http.Request, call Call) {
	event, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	call.Event = event
	w.Header().Set("X-Amzn-Requestid", requestID())
	if r.Header.Get("X-Amz-Invocation-Type") == "Event" {
		go func() { _, _ = a.functions.invoke(call) }() // the function's log has any failure
		w.WriteHeader(http.StatusAccepted)
		return
	}

	result, err := a.functions.invoke(call)
	var thrown *FunctionError
	switch {
	case errors.As(err, &thrown):
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
		result = thrown.Payload
	case err != nil:
		refusal := &ServiceError{Status: http.StatusInternalServerError, Code: "ServiceException"}
		errors.As(err, &refusal)
		w.Header().Set("X-Amzn-Errortype", refusal.Code)
		w.WriteHeader(refusal.Status)
		result, _ = json.Marshal(map[string]string{"message": err.Error()})
	}
	_, _ = w.Write(result)
}
