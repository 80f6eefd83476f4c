package acpcmd

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp"
	"awf/internal/infrastructure/acp/tools/trace"
	"awf/internal/infrastructure/acp/transport"
	"awf/internal/ports"
)

const (
	// minExposedToken is the shortest token for a port that other machines can reach.
	minExposedToken = 16
	// shutdownGrace is how long clients stay connected while runs are being cancelled.
	shutdownGrace = 10 * time.Second
)

// listener holds the flags that put the agent on the network.
type listener struct {
	address, root, certificate, key string
	origins                         []string
	behindProxy                     bool
	token                           string
}

func (l *listener) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&l.address, "listen", "", "serve HTTP and WebSocket at `HOST:PORT` instead of standard input and output")
	flags.StringVar(&l.root, "root", "", "keep remote sessions under `DIR` (default: the current directory)")
	flags.StringVar(&l.certificate, "tls-cert", "", "serve TLS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&l.key, "tls-key", "", "the certificate's private key, a PEM `FILE`")
	flags.BoolVar(&l.behindProxy, "behind-tls-proxy", false, "listen beyond loopback without TLS, because a proxy in front ends it")
	flags.StringSliceVar(&l.origins, "allow-origin", nil, "let web pages from `ORIGIN`, such as https://example.com, connect")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// prepare checks the flags and finds the token. It must come before the engine's first use, because
// the engine reads the secrets in its environment only once.
func (l *listener) prepare(env Env, stderr io.Writer) error {
	if l.address == "" {
		if l.root != "" || l.certificate != "" || l.behindProxy || l.origins != nil {
			return domain.Errorf(domain.BadUsage, "--root, --tls-cert, --behind-tls-proxy and --allow-origin need --listen")
		}
		return nil
	}
	host, _, err := net.SplitHostPort(l.address)
	if err != nil {
		return domain.Errorf(domain.BadUsage, "--listen takes HOST:PORT, such as 127.0.0.1:7331: %v", err)
	}
	local := transport.IsLoopback(host)
	if !local && l.certificate == "" && !l.behindProxy {
		return domain.Errorf(domain.BadUsage,
			"%s is not a loopback address: give --tls-cert and --tls-key, or --behind-tls-proxy if a proxy ends TLS", l.address)
	}
	for i, origin := range l.origins {
		l.origins[i] = strings.TrimSuffix(origin, "/")
		page, err := url.Parse(origin)
		if err != nil || strings.Contains(origin, "*") || !strings.EqualFold(page.Scheme+"://"+page.Host, l.origins[i]) {
			return domain.Errorf(domain.BadUsage,
				"--allow-origin takes a scheme, a host and perhaps a port, such as https://example.com, not %q", origin)
		}
	}
	if l.token, err = serverToken(env, stderr); err != nil {
		return err
	}
	if (!local || l.behindProxy) && len(l.token) < minExposedToken {
		return domain.Errorf(domain.BadUsage, "a token that other machines can try needs %d characters or more", minExposedToken)
	}
	return nil
}

// serve runs until ctx ends, and then cancels every run, which leaves it resumable.
func (l *listener) serve(ctx context.Context, projects ports.OpenProject, options acp.Options, recorder *trace.Recorder, stderr io.Writer) error {
	confine, err := confineTo(l.root, projects)
	if err != nil {
		return err
	}
	options.Remote = true
	options.Sessions.Outlive = true
	options.Sessions.Confine = confine
	scheme := "http"
	var certificates []tls.Certificate
	if l.certificate != "" {
		pair, err := tls.LoadX509KeyPair(l.certificate, l.key)
		if err != nil {
			return domain.Errorf(domain.BadUsage, "cannot use %s and %s for TLS: %v", l.certificate, l.key, err)
		}
		scheme = "https"
		certificates = append(certificates, pair)
	}
	port, err := net.Listen("tcp", l.address)
	if err != nil {
		return err
	}
	fmt.Fprintf(stderr, "Listening on %s://%s%s\n", scheme, port.Addr(), transport.Path)
	server := &transport.Server{Token: l.token, Origins: l.origins, Agent: func(ctx context.Context, in io.Reader, out io.Writer) {
		options := options
		options.Tap = recorder.Tap(true)
		if err := acp.Serve(ctx, in, out, options); err != nil {
			options.Logger.Debug("a connection broke", "cause", err)
		}
	}}
	// Clients stay connected while the runs are cancelled, so that they get each run's outcome.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() {
		defer time.AfterFunc(shutdownGrace, stop).Stop()
		options.Sessions.Shutdown()
		stop()
	})
	defer options.Sessions.Shutdown()
	return server.Run(serving, port, certificates, options.Logger)
}
