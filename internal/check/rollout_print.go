package check

import (
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/internal/diff"
	"github.com/evgen-dev/evgen/internal/printout"
	"github.com/evgen-dev/evgen/spec/diag"
)

func (r *Rollout) verdict() string {
	if len(r.Broken) == 0 {
		return "Breaks none of the other applications."
	}
	return "Breaks " + strings.Join(r.Broken, ", ") + "."
}

// order returns the verdict and the numbered steps, or nothing if no other application was checked.
func (r *Rollout) order() []string {
	if !r.withOthers {
		return nil
	}
	lines := []string{r.verdict()}
	if len(r.Steps) == 1 {
		return append(lines, "Deploy in any order.")
	}
	for i, step := range r.Steps {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, step.Text))
	}
	return lines
}

// Text returns the rollout for a terminal.
func (r *Rollout) Text() string {
	text := r.Changes.Text()
	if r.withOthers {
		text += "\n"
	}
	text += findingsText(r.Findings)
	for _, line := range r.order() {
		text += printout.Line(line) + "\n"
	}
	return text
}

// Markdown returns the rollout for a pull request.
func (r *Rollout) Markdown() string {
	text := r.Changes.Markdown()
	if lines := r.order(); lines != nil {
		text += "\n**" + printout.Markdown(lines[0]) + "**\n\n"
		for _, line := range lines[1:] {
			text += printout.Markdown(line) + "\n"
		}
	}
	return text + findingsMarkdown(r.Findings)
}

// GitHub returns the rollout as annotations of GitHub Actions.
func (r *Rollout) GitHub() string {
	text := r.Changes.GitHub() + findingsGitHub(r.Findings)
	if r.withOthers {
		text += printout.Annotation("notice", diag.Pos{}, "evgen diff: deploy order", r.order()...)
	}
	return text
}

// JSON returns the rollout for tools.
func (r *Rollout) JSON() string {
	return printout.JSON(struct {
		Breaking bool        `json:"breaking"`
		Changes  diff.Report `json:"changes"`
		Findings []Finding   `json:"findings,omitempty"`
		Broken   []string    `json:"breaks,omitempty"`
		Steps    []Step      `json:"deploy,omitempty"`
	}{r.Breaks(), append(diff.Report{}, r.Changes...), r.Findings, r.Broken, r.Steps})
}
