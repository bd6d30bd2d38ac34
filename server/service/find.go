package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
)

// byID does not tell a run that is absent from one that p does not control.
func (s *Service) byID(p auth.Principal, id string) (*run, error) {
	s.mu.Lock()
	r := s.runs[id]
	s.mu.Unlock()
	if r != nil {
		if record, _ := r.state(); p.Controls(record.Owner) {
			return r, nil
		}
	}
	return nil, status.Errorf(codes.NotFound, "there is no run %.128q; nestling runs lists those there are", id)
}

// findFor takes an id, or else a name that only one run has. Only the runs that p controls count.
func (s *Service) findFor(p auth.Principal, idOrName string) (*run, error) {
	r, missing := s.byID(p, idOrName)
	if missing == nil || idOrName == "" {
		return r, missing
	}
	named := slices.DeleteFunc(s.Runs(p), func(v RunView) bool { return v.Name != idOrName })
	switch len(named) {
	case 0:
		return nil, missing
	case 1:
		return s.byID(p, named[0].ID)
	}
	const mostListed = 20 // A status travels in a header, whose size is limited.
	var choices strings.Builder
	for _, v := range slices.Backward(named[max(0, len(named)-mostListed):]) {
		fmt.Fprintf(&choices, "\n  %s  %s  %s UTC  %s", v.ID, v.Owner, v.Created.UTC().Format(time.DateTime), v.Status())
	}
	if len(named) > mostListed {
		fmt.Fprintf(&choices, "\n  and %d older ones, which nestling runs lists", len(named)-mostListed)
	}
	return nil, status.Errorf(codes.FailedPrecondition, "%d runs are named %q; give the id of one:%s", len(named), idOrName, &choices)
}

// find looks for a run on behalf of the caller of an RPC.
func (s *Service) find(ctx context.Context, idOrName string) (*run, error) {
	return s.findFor(auth.Caller(ctx), idOrName)
}
