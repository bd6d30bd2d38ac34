package tests

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// submit starts a run of alice's with a worker of its own, and gives the client and the id.
func (w *webService) submit(file, text string) (*process, string) {
	w.Helper()
	w.write(file, text)
	p := w.start("run", file, "--seed", "1", "--parallel", "32", "--workers", "1", "--server", w.grpc, "--token-file", "alice")
	return p, p.awaits(`watching run (\S+)`)
}

func TestPageFindsARunAndTellsItsModesApart(t *testing.T) {
	const name = "Twin <img id=planted src=x/>"
	s := newSite(t)
	s.needs("chromium")
	w := s.serveHTTP()
	alice, bob := w.grant("alice", "user"), w.grant("bob", "user")
	params := "params:\n"
	for _, p := range strings.Fields("twin b c d e f g") {
		params += "  " + p + ": [-5, 5]\n"
	}
	p, id := w.submit("run.yaml", "name: "+strconv.Quote(name)+"\n"+params+"  h: {prior: {dist: norm, loc: 0, scale: 2}}\n  sum: {derived: true}\n"+
		"likelihood: {command: gaussians -twin -shift -1234560}\nsearch: 0.1\ntarget: {ess: 500, log_evidence_error: 0.06}\n")
	p.exits(0)
	for i := range 29 {
		file := fmt.Sprintf("fit-%d.yaml", i+1)
		s.write(file, box+"likelihood: {pool: empty}\n")
		idle := s.start("run", file, "--server", w.grpc, "--token-file", "alice")
		idle.awaits(`watching run (\S+)`)
		idle.kill()
	}

	b := s.openBrowser()
	b.do(chromedp.Navigate(w.url))
	b.signIn(alice)
	b.shows("of 30 runs", name)
	b.fits("thirty", "td")
	listed := func(want string) {
		t.Helper()
		b.holds(`[...document.querySelectorAll("td a")].slice(0, 3).map((a) => a.textContent).join() == ` + strconv.Quote(want))
	}
	listed("fit-29,fit-28,fit-27")
	for order, want := range map[string]string{"name": "fit-1,fit-2,fit-3", "-name": name + ",fit-29,fit-28"} {
		b.value(`Object.assign(document.querySelector("#sort"), {value: "` + order + `"}).dispatchEvent(new Event("input", {bubbles: true}))`)
		listed(want)
	}
	b.do(chromedp.SendKeys(chromedp.CSS("#name"), "twIN"))
	listed(name)
	b.holds(`document.activeElement.id == "name"`)
	b.fits("found", "td")

	b.click("td a")
	b.shows("Priors")
	b.value(`location.hash = "#/runs/fit-7"`)
	b.holds(`document.querySelector("main h1")?.textContent == "fit-7"`)
	b.value(`location.hash = "#/runs/" + encodeURIComponent(` + strconv.Quote(name) + `)`)
	b.holds(`location.hash == "#/runs/` + id + `"`)
	b.shows(name, id, "uniform(min = -5, max = 5)", "norm(loc = 0, scale = 2)", "target.ess")
	b.holds(`document.querySelector("#settings").textContent.includes("seed1")`)
	b.holds(`document.querySelectorAll(".values p").length == 2 * 9 && !document.querySelector("#planted")`)
	b.holds(`[...document.querySelectorAll(".values")].map((mode) => Math.round(mode.firstChild.textContent.match(/^twin = (\S+) ± /)[1])).join() == "-2,2"`)
	b.fits("modes", "td, .values p, .tiles strong")

	b.value(`((button) => { button.dataset.file = "gone.txt"; button.click(); })(document.querySelector("[data-file]"))`)
	b.shows("The run has no such file.")
	b.value("refresh()")
	b.shows("Cannot download")

	b.click("#sign-out")
	b.signIn(bob)
	b.shows("there is no run")
	b.holds(`document.querySelector("#who").textContent == "bob" && !document.body.innerText.includes("Cannot download")`)
}

func TestPageShowsEveryDigitOfALargeEvidence(t *testing.T) {
	s := newSite(t)
	s.needs("chromium")
	w := s.serveHTTP()
	token := w.grant("alice", "user")
	_, id := w.submit("large.yaml", box+"  sum: {derived: true}\nlikelihood: {command: gaussians -sleep 5ms -shift -1234572}\n"+
		"multinest: {live_points: 100}\ntarget: {ess: 1000000}\n")
	b := s.openBrowser()
	b.do(chromedp.Navigate(w.url))
	b.signIn(token)
	b.shows("-12345")
	b.holds(`document.querySelector("td progress")`)
	b.fits("large-list", "td, progress")
	b.click(`a[href$="` + id + `"]`)
	b.holds(`document.querySelector(".chart text")?.textContent.startsWith("-1234")`)
	b.fits("large", ".chart text, .tiles strong, progress")
}
