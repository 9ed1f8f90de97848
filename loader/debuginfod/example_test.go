package debuginfod_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/dwarfdump/dwarfdump/loader/debuginfod"
)

func ExampleClient_Fetch() {
	server := httptest.NewServer(http.NotFoundHandler()) // a server that has no files
	defer server.Close()
	cache, err := os.MkdirTemp("", "cache")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cache)

	client := &debuginfod.Client{URLs: []string{server.URL}, CacheDir: cache, Timeout: time.Minute}
	path, err := client.Fetch(context.Background(), []byte{0x3d, 0x87, 0xec, 0xa4, 0x8e, 0x54, 0xcd, 0x6c})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		fmt.Println("no server has that build")
	case err != nil:
		log.Fatal(err)
	default:
		fmt.Println("the debug file is", path)
	}
	// Output: no server has that build
}
