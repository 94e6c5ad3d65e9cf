package policies

import (
	"fmt"
	"net/http"
	"slices"
)

// A Login is where a wrong password is sent on purpose, so that the answer to it
// shows that the limiter let the request by.
type Login struct {
	Paths  []Pattern `yaml:"paths" need:"/login" doc:"Its paths. They need no valid key."`
	Status int64     `yaml:"status" doc:"What a wrong password gets; 401 if left out."`
}

// TurnsDown reports whether a response is the answer to a wrong password. l may be nil.
func (l *Login) TurnsDown(path string, status int) bool {
	return l != nil && int64(status) == l.Status && slices.ContainsFunc(l.Paths, func(p Pattern) bool { return p.Matches(CleanPath(path)) })
}

// Check returns an error unless the status can be told from the others of p.
func (l *Login) Check(p *Policy) error {
	switch {
	case l.Status < http.StatusMultipleChoices || l.Status >= http.StatusInternalServerError:
		return fmt.Errorf("%d is no answer to a wrong password; write a status from 300 to 499, such as 401", l.Status)
	case l.Status == http.StatusTooManyRequests || p.RejectsWith(l.Status):
		return fmt.Errorf("%d is also the status of a rejection, so the two cannot be told apart; leave this out, and send a password that works", l.Status)
	}
	return nil
}

// completeLogin checks the login, and makes its paths public.
func (p *Policy) completeLogin() error {
	l := p.Identify.Login
	if l == nil {
		return nil
	}
	fill(&l.Status, http.StatusUnauthorized)
	if err := l.Check(p); err != nil {
		return p.tree.At("identify").At("login").At("status").Errorf("%w", err)
	}
	p.Identify.Public = append(p.Identify.Public, l.Paths...)
	return nil
}
