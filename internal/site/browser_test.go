package site_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/site"
)

func TestInABrowser(t *testing.T) {
	browser := startChromium(t)
	remote := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the browser asked a host for %s", r.URL)
	}))
	defer remote.Close()
	folder := t.TempDir()
	root := (&url.URL{Scheme: "file", Path: folder + "/"}).String()
	publish := func(name string, files site.Files) site.Files {
		check(t, files.Write(folder+"/"+name))
		return files
	}
	shop := publish("shop", build(t, orders))
	hostile := publish("hostile", build(t, hostileDocument(t, remote.URL)))
	search := func(words string) {
		browser.await(`document.querySelector("#menu details")`)
		browser.press("/")
		browser.press(strings.Split(words, "")...)
	}

	// The search leads to a field's row, and from that deeper page on to the second of its results.
	browser.open(root + "shop/index.html")
	search("unit price")
	browser.await(`document.querySelector("#results strong").textContent === "unitPrice"`)
	browser.press("Enter")
	browser.await(`document.querySelector("h1").textContent === "Line" && document.querySelector("tr:target a").textContent === "unitPrice"`)
	search("payment")
	browser.await(`document.querySelectorAll("#results a").length > 1`)
	browser.await(`sessionStorage.second = document.querySelectorAll("#results a")[1].href`)
	browser.press("ArrowDown", "Enter")
	browser.await(`location.href === sessionStorage.second`)
	browser.open(root + "shop/index.html")
	search("zebra")
	browser.await(`document.querySelector("#results").textContent === "Nothing found"`)

	// On a phone in dark mode, no page is wider than the screen, and the menu opens.
	browser.must("Emulation.setDeviceMetricsOverride", params{"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true})
	browser.must("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": "dark"}}})
	for _, pattern := range []string{"index.html", "applications/*", "channels/events.orders*", "messages/*/order.created*"} {
		browser.open(root + "shop/" + pathOf(t, shop, pattern))
		browser.await(`document.documentElement.scrollWidth <= 360`)
	}
	browser.await(`getComputedStyle(document.body).backgroundColor.match(/\d+/g).every((part) => part < 60)`)
	browser.await(`!document.querySelector("#menu").checkVisibility()`)
	browser.must("Runtime.evaluate", params{"expression": `document.querySelector("#menu-button").click()`})
	browser.await(`document.querySelector("#menu [aria-current]").checkVisibility()`)

	// A document's markup stays text on every page, in the menu and in the results.
	for name := range hostile {
		if path.Ext(name) == ".html" {
			browser.open(root + "hostile/" + name)
			search("ran")
			browser.await(`document.querySelector("#results").textContent.includes("<script>ran=1") && !window.ran && document.images.length === 0`)
		}
	}

	if len(browser.requests) == 0 || len(browser.complaints) > 0 {
		t.Errorf("after %d requests, the browser complains of %q", len(browser.requests), browser.complaints)
	}
	for _, request := range browser.requests {
		if !strings.HasPrefix(request, root) && !strings.HasPrefix(request, "data:") {
			t.Errorf("a page asked for %s", request)
		}
	}
}
