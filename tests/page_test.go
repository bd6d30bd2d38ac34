package tests

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
)

// tab is a page in headless Chromium.
type tab struct {
	site
	ctx context.Context
}

func (s site) openBrowser(extra ...chromedp.ExecAllocatorOption) tab {
	s.Helper()
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath("chromium"), chromedp.WindowSize(1280, 800), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	// A scroll bar would cut a strip off each screenshot.
	options = append(options, chromedp.Flag("hide-scrollbars", os.Getenv("NESTLING_SCREENSHOTS") != ""))
	options = append(options, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	s.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(options, extra...)...)
	s.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	s.Cleanup(cancel)
	return tab{s, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

func (b tab) value(script string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
	b.must(err)
	return text
}

func (b tab) holds(condition string) {
	b.Helper()
	b.until(condition, func() bool { return b.value("Boolean("+condition+")") == "true" })
}

func (b tab) shows(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.holds("document.body.innerText.includes(" + strconv.Quote(text) + ")")
	}
}

func (b tab) click(selector string) {
	b.Helper()
	b.holds("document.querySelector(" + strconv.Quote(selector) + ")")
	b.value("document.querySelector(" + strconv.Quote(selector) + ").click()")
}

// photograph saves a screenshot if NESTLING_SCREENSHOTS names a folder.
func (b tab) photograph(name string) {
	b.Helper()
	if folder := os.Getenv("NESTLING_SCREENSHOTS"); folder != "" {
		png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.must(err)
		b.must(os.WriteFile(filepath.Join(folder, name+".png"), png, 0o600))
	}
}

// fits checks, at a desk's width and a phone's, that no text of the selection is cut or off screen.
func (b tab) fits(name, selector string) {
	b.Helper()
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.value("refresh()")
		b.photograph(fmt.Sprintf("%s-%d", name, width))
		b.holds(fmt.Sprintf(`((nodes) => nodes.length && document.documentElement.scrollWidth <= %d && nodes.every((node) => {
			const inner = node.getBoundingClientRect(), outer = node.closest("svg, .card").getBoundingClientRect();
			return !inner.width || inner.left >= outer.left && inner.right <= outer.right && (node instanceof SVGElement || node.scrollWidth <= node.clientWidth);
		}))([...document.querySelectorAll(%q)])`, width, selector))
	}
}

func (b tab) signIn(token string) {
	b.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS("#token"), token+"\r"))
}

func TestPageInABrowser(t *testing.T) {
	const markup = "<img id=planted src=x>"
	s := newSite(t)
	s.needs("chromium")
	w := s.serveHTTP()
	token := w.grant("alice", "user")
	b := s.openBrowser()
	b.do(chromedp.Navigate(w.url), chromedp.SendKeys(chromedp.CSS("#token"), "wrong\r"))
	b.shows("The token is missing or wrong.")
	b.photograph("sign-in")
	b.value(`addEventListener("securitypolicyviolation", (event) => (window.fault = event.violatedDirective))`)
	b.signIn(token)
	b.shows("alice", "There are none yet")

	submit := func(out, pool, rest string) (*process, string) {
		s.write(out+".yaml", box+"likelihood:\n  pool: "+strconv.Quote(pool)+"\n"+rest)
		p := s.start("run", out+".yaml", "--seed", "1", "--parallel", "32", "--json", "--server", w.grpc, "--token-file", "alice")
		return p, p.awaits(`watching run (\S+)`)
	}
	join := func(pool string, command ...string) {
		s.start(append([]string{"worker", "--server", w.grpc, "--pool", pool, "--workers", "2", "--"}, command...)...)
	}
	join(markup, "sh", "-c", "likelihood failing-mode | while read -r line; do case $line in @error*) echo \"$line "+markup+"\";; *) echo \"$line\";; esac; done")
	join("steady", "likelihood", "-sleep", "10ms", "-cured", "failing-mode")
	troubled, troubledID := submit("troubled", markup, roughTarget)
	_, liveID := submit("live", "steady", "multinest: {live_points: 100}\ntarget: {ess: 1000000}\n")
	submit("idle", "empty", "")
	result := troubled.exits(3).result()
	b.shows(liveID, "unverified", "waiting", markup)
	b.photograph("runs")

	const plotted = `document.querySelector("img.corner")?.naturalWidth > 0`
	b.click(`a[href$="` + liveID + `"]`)
	b.shows("provisional, at", "running estimate", "Modes")
	b.holds(plotted + ` && document.querySelector(".chart polyline")?.points.length > 2`)
	first := b.value(`document.querySelector("img.corner").src`)
	b.holds(plotted + ` && document.querySelector("img.corner").src != ` + strconv.Quote(first))
	b.photograph("running")
	s.start("cancel", liveID, "--server", w.grpc).exits(0)
	b.shows("cancelled")

	b.do(chromedp.Navigate(w.url + "/#/runs/" + troubledID))
	b.shows("not verified", result.Warnings[0], "the solver diverged "+markup, "Downloads")
	if got, want := b.value(`[...document.querySelectorAll("#failures strong")].map((kind) => kind.innerText.replace(",", ""))`), fmt.Sprint(result.FailedCalls, " calls"); got != want {
		t.Errorf("the kinds of failure have %q, want one with %q", got, want)
	}
	shown, err := strconv.ParseFloat(strings.Fields(b.value(`document.querySelector(".tiles strong").innerText`))[0], 64)
	s.must(err)
	near(t, "the ln Z shown", shown, float64(result.LogEvidence), float64(result.LogEvidenceError)/10)
	b.holds(plotted + ` && !document.querySelector("#planted")`)
	b.photograph("finished")
	b.do(chromedp.EmulateViewport(390, 800))
	b.holds("document.documentElement.scrollWidth <= 390")
	b.photograph("narrow")
	b.do(chromedp.EmulateViewport(1280, 800))
	_, err = chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: s.dir})
	s.must(err)
	b.click(`[data-file="getdist/chain.txt"]`)
	s.until("the download", func() bool {
		data, _ := os.ReadFile(s.path(troubledID + "-getdist-chain.txt")) // It is absent at first.
		return string(data) == s.read("troubled.out/getdist/chain.txt")
	})

	b.click("#to-workers")
	b.shows("Time busy", "steady", markup, "empty", "1 run waiting for a worker")
	b.fits("workers", "td")
	if got := b.value(`[window.fault, document.querySelector("#planted"), document.cookie].join("")`); got != "" {
		t.Errorf("the page broke its policy, ran markup or set a cookie: %s", got)
	}

	// Another site, in the same tab, can read neither the service nor the token.
	other := httptest.NewServer(http.HandlerFunc(func(page http.ResponseWriter, _ *http.Request) { fmt.Fprint(page, "<html><body>") }))
	defer other.Close()
	b.do(chromedp.Navigate(other.URL))
	for _, script := range []string{
		`fetch("URL/api/runs", {credentials: "include"})`, `fetch("URL/api/runs", {mode: "no-cors", credentials: "include"})`,
		`Object.assign(new Image(), {src: "URL/api/runs/` + troubledID + `/corner.png"}).decode()`, `sessionStorage.token ? Promise.resolve() : Promise.reject()`,
	} {
		if got := b.value("(" + strings.Replace(script, "URL", w.url, 1) + `).then(() => "read", () => "refused")`); got != "refused" {
			t.Errorf("another site's %s was %s", script, got)
		}
	}

	b.do(chromedp.Navigate(w.url))
	b.shows(troubledID)
	w.kill()
	b.shows("does not answer", troubledID)
	b.click("#sign-out")
	b.holds(`!sessionStorage.token && !document.querySelector("main").innerText`)
}

func TestPageShowsALongVectorAndWhatSeparatesModes(t *testing.T) {
	s := newSite(t)
	s.needs("chromium")
	w := s.serveHTTP()
	token := w.grant("alice", "user")
	params := "params:\n  twin: [-5, 5]\n  mu: [-5, 5]\n"
	for j := range 21 {
		params += fmt.Sprintf("  a%d: [-5, 5]\n", j+1)
	}
	s.write("run.yaml", params+"  sum: {derived: true}\nlikelihood: {command: gaussians -twin}\nsearch: 0.1\ntarget: {ess: 500, log_evidence_error: 0.06}\n")
	p := s.start("run", "run.yaml", "--seed", "1", "--parallel", "32", "--workers", "1", "--server", w.grpc, "--token-file", "alice")
	id := p.awaits(`watching run (\S+)`)
	p.exits(0)

	b := s.openBrowser()
	b.do(chromedp.Navigate(w.url+"/#/runs/"+id), chromedp.SendKeys(chromedp.CSS("#token"), token+"\r"))
	b.shows("highest mean of 21", "Only some elements of a", "twin = -", "Show all 24 parameters")
	b.holds(`document.querySelector("img.vectors")?.naturalWidth > 0`)
	b.click(`[data-fold="modes"]`)
	b.holds(`document.querySelectorAll(".values p").length == 2 * 24`)
	b.photograph("vectors")
}
