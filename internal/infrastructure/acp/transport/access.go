package transport

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
)

// tokenCookie carries the token for browsers, which cannot set a WebSocket's headers.
const tokenCookie = "awf_token"

func (s *Server) hasValidToken(r *http.Request) bool {
	var shown string
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		shown = strings.TrimSpace(token)
	} else if cookie, err := r.Cookie(tokenCookie); err == nil {
		shown = cookie.Value
	}
	// Digests are compared, so that the time taken does not tell the token's length either.
	got, want := sha256.Sum256([]byte(shown)), sha256.Sum256([]byte(s.Token))
	return shown != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// allowOrigin reports whether the request's page is listed, and if so lets it read the response.
func (s *Server) allowOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if !slices.ContainsFunc(s.Origins, func(listed string) bool { return strings.EqualFold(listed, origin) }) {
		return false
	}
	w.Header().Set("Vary", "Origin")
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Access-Control-Allow-Credentials", "true")
	w.Header().Set("Access-Control-Expose-Headers", connectionHeader+", "+orderedHeader)
	return true
}

func answerPreflight(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Methods", methods)
	w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}
