package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nestling "github.com/nestling/nestling/client/go"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

const runArgument = "the id or the name that nestling runs shows"

// remoteRun finds a service's run by its local folder, its id or its name, in that order.
func remoteRun(ctx context.Context, client *nestling.Client, argument string) (id, dir string, err error) {
	dir = outputFolder(argument)
	if id = idInFolder(dir); id != "" {
		return id, dir, nil
	}
	id, err = findID(ctx, client, argument)
	return id, folderOfID(id), err
}

func folderOfID(id string) string { return url.PathEscape(id) + ".out" }

// idInFolder is empty unless the folder belongs to a service's run.
func idInFolder(dir string) string {
	kept, _ := os.ReadFile(filepath.Join(dir, remoteIDFile))
	return strings.TrimSpace(string(kept))
}

// findID takes an id, or a name that only one of the token's runs has.
func findID(ctx context.Context, client *nestling.Client, argument string) (string, error) {
	_, missing := client.GetRun(ctx, &pb.GetRunRequest{Id: argument})
	if code := status.Code(missing); code == codes.OK || code == codes.DataLoss { // A damaged run can still be resumed or deleted.
		return argument, nil
	} else if code != codes.NotFound || argument == "" {
		return "", missing
	}
	runs, err := listRuns(ctx, client)
	if err != nil {
		return "", err
	}
	var id string
	var choices []string
	for _, run := range runs {
		if run.Name == argument {
			id, choices = run.Id, append(choices, fmt.Sprintf("%s  %s  %s  %s", run.Id, run.Owner, createdAt(run), statusOf(run)))
		}
	}
	switch len(choices) {
	case 0:
		return "", missing
	case 1:
		return id, nil
	}
	return "", status.Errorf(codes.FailedPrecondition, "%d runs are named %q; give the id of one:\n  %s", len(choices), argument, strings.Join(choices, "\n  "))
}

func listRuns(ctx context.Context, client *nestling.Client) (runs []*pb.Run, err error) {
	for request := (&pb.ListRunsRequest{}); ; {
		page, err := client.ListRuns(ctx, request)
		if err != nil {
			return nil, err
		}
		runs, request.PageToken = append(runs, page.Runs...), page.NextPageToken
		if request.PageToken == "" {
			return runs, nil
		}
	}
}

func createdAt(run *pb.Run) string { return run.CreateTime.AsTime().Local().Format(time.DateTime) }
