package debuginfod

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
)

// httpClient returns the client for the URLs of a scheme.
func httpClient(scheme string) *http.Client {
	client := *http.DefaultClient
	switch {
	case scheme == "file": // only this client can open files, so that no server can redirect to a local file
		client.Transport = http.NewFileTransport(http.Dir("/"))
	case proxyVariable("all") != "":
		client.Transport = allProxyTransport()
	}
	if client.CheckRedirect == nil {
		client.CheckRedirect = redirectWithoutToken
	}
	return &client
}

// redirectWithoutToken keeps net/http from telling the next server the last URL, which may hold a token.
func redirectWithoutToken(next *http.Request, earlier []*http.Request) error {
	const mostRequests = 10
	if len(earlier) >= mostRequests {
		return permanentError("the server redirected too often")
	}
	if earlier[0].Referer() == "" {
		next.Header.Del("Referer")
	}
	return nil
}

var allProxyTransport = sync.OnceValue(func() *http.Transport {
	transport := new(http.Transport)
	if usual, ok := http.DefaultTransport.(*http.Transport); ok {
		transport = usual.Clone()
	}
	transport.Proxy = proxyFor
	return transport
})

func proxyVariable(kind string) string {
	return cmp.Or(os.Getenv(kind+"_proxy"), os.Getenv(strings.ToUpper(kind)+"_PROXY"))
}

// proxyFor is http.ProxyFromEnvironment with ALL_PROXY, which elfutils honours through libcurl. That
// variable applies to a scheme that has none of its own.
func proxyFor(req *http.Request) (*url.URL, error) {
	if proxyVariable(req.URL.Scheme) != "" {
		return http.ProxyFromEnvironment(req)
	}
	if bypassesProxy(req.URL, proxyVariable("no")) {
		return nil, nil
	}
	proxy, err := url.Parse(withScheme(proxyVariable("all")))
	if err != nil || hasStrayAt(proxy) || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, permanentError("ALL_PROXY is not a valid http, https, socks5 or socks5h URL") // its value may hold a password
	}
	if proxy.Port() == "" && proxy.Scheme == "http" {
		const curlPort = "1080"
		proxy.Host = net.JoinHostPort(proxy.Hostname(), curlPort)
	}
	return proxy, nil
}

// bypassesProxy reports whether list, the value of NO_PROXY, has u's host, a domain or network that holds it, or "*".
func bypassesProxy(u *url.URL, list string) bool {
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	address, notAddress := netip.ParseAddr(host)
	return slices.ContainsFunc(strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " ")), func(name string) bool {
		if network, err := netip.ParsePrefix(name); err == nil {
			return network.Contains(address)
		}
		name = strings.Trim(strings.TrimPrefix(name, "*."), ".")
		return name == "*" || name == host || name == u.Host || notAddress != nil && strings.HasSuffix(host, "."+name)
	})
}
