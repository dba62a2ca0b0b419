package spec

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
)

// Download returns a function for Options.Fetch that gets files over HTTP, each within a minute.
func Download(ctx context.Context) func(url string) ([]byte, error) {
	return DownloadWith(ctx, http.DefaultClient)
}

// DownloadWith is [Download] through a client of the caller's.
func DownloadWith(ctx context.Context, client *http.Client) func(url string) ([]byte, error) {
	return func(url string) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("the server answered %s", response.Status)
		}
		data, err := io.ReadAll(io.LimitReader(response.Body, source.MaxBytes+1))
		if len(data) > source.MaxBytes {
			return nil, fmt.Errorf("the file is larger than the limit of %d MiB", source.MaxBytes>>20)
		}
		return data, err
	}
}
