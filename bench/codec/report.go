package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A job is a kind of row. Each has a summary of its own.
type job string

const (
	decode          job = "decode"
	encode          job = "encode"
	decodeSpaced    job = "decode with spaces"
	decodeByCatalog job = "decode through the Catalog"
	encodeByCatalog job = "encode through the Catalog"
	decodeKeyword   job = "decode one costly keyword"
	encodeKeyword   job = "encode one costly keyword"
)

// fastest stands for the faster of sonic and goccy, which do not validate.
const fastest library = "sonic or goccy"

// comparisons are those that the summary makes, with the lead that each row should reach.
var comparisons = []struct {
	job    job
	peer   library
	target float64
}{
	{decode, fastest, 1.2},
	{decodeSpaced, fastest, 1.2},
	{decodeByCatalog, fastest, 1.2},
	{decodeKeyword, fastest, 1.2},
	{encode, fastest, 1},
	{encodeByCatalog, fastest, 1},
	{encodeKeyword, fastest, 1},
	{decode, byOgen, 2},
	{encode, byOgen, 2},
	{decode, byJSONSchema, 40},
}

type result struct {
	job         job
	name, shape string
	ns          map[library]float64
}

// lead returns how many times as fast as a peer evgen was, or 0 if that peer was not timed.
func (r result) lead(peer library) float64 { return r.ns[peer] / r.ns[byEvgen] }

type report struct {
	wanted  *regexp.Regexp
	results []result
}

func (r *report) heading() {
	fmt.Printf("%-32s %8s %6s %8s %8s %7s %8s %7s %11s %7s\n",
		"ns for each payload", byEvgen, "allocs", bySonic, byGoccy, "ratio", byOgen, "ratio", byJSONSchema, "ratio")
}

// row times and prints one line, if it is wanted.
func (r *report) row(j job, shape string, size int, variant string, prepare func() libraries) {
	verb, _, _ := strings.Cut(string(j), " ")
	name := fmt.Sprint(verb, " ", shape, " ", size, " ", variant)
	if !r.wanted.MatchString(name) {
		return
	}
	all := prepare()
	if *profile != "" {
		fmt.Printf("%-32s %8.0f\n", name, best(libraries{byEvgen: all[byEvgen]})[byEvgen])
		return
	}
	ns := best(all)
	ns[fastest] = min(ns[bySonic], ns[byGoccy])
	timed := result{job: j, name: strings.TrimSpace(name), shape: shape, ns: ns}
	r.results = append(r.results, timed)

	allocs := testing.AllocsPerRun(5, all[byEvgen]) / float64(*variety)
	line := fmt.Sprintf("%-32s %8.0f %6.1f %8.0f %8.0f %6.2fx", name, ns[byEvgen], allocs, ns[bySonic], ns[byGoccy], timed.lead(fastest))
	if ns[byOgen] > 0 {
		line += fmt.Sprintf(" %8.0f %6.2fx", ns[byOgen], timed.lead(byOgen))
	}
	if ns[byJSONSchema] > 0 {
		line = fmt.Sprintf("%-91s %11.0f %6.1fx", line, ns[byJSONSchema], timed.lead(byJSONSchema))
	}
	fmt.Println(line)
}

// ranked returns the results of a job in which a peer took part, from evgen's least lead to its greatest.
func (r *report) ranked(j job, peer library) []result {
	ranked := slices.DeleteFunc(slices.Clone(r.results), func(x result) bool { return x.job != j || x.lead(peer) == 0 })
	slices.SortFunc(ranked, func(x, y result) int { return cmp.Compare(x.lead(peer), y.lead(peer)) })
	return ranked
}

func (r *report) summary() {
	if len(r.results) == 0 {
		return
	}
	r.rangesByShape()
	fmt.Println()
	for _, c := range comparisons {
		ranked := r.ranked(c.job, c.peer)
		if len(ranked) == 0 {
			continue
		}
		reached := slices.DeleteFunc(slices.Clone(ranked), func(x result) bool { return x.lead(c.peer) < c.target })
		worst := ranked[0]
		median := ranked[len(ranked)/2]
		fmt.Printf("%s, against %s: median %.2fx, worst %.2fx (%s); %d of %d rows reach %vx\n",
			c.job, c.peer, median.lead(c.peer), worst.lead(c.peer), worst.name, len(reached), len(ranked), c.target)
	}
}

// rangesByShape prints the least and the greatest lead on each schema.
func (r *report) rangesByShape() {
	fmt.Printf("\n%-8s %23s %23s %23s %23s", "", "decode, "+fastest, "decode, "+byOgen, "encode, "+fastest, "encode, "+byOgen)
	for _, s := range shapes {
		fmt.Printf("\n%-8s", s.name)
		for _, j := range []job{decode, encode} {
			for _, peer := range []library{fastest, byOgen} {
				ranked := slices.DeleteFunc(r.ranked(j, peer), func(x result) bool { return x.shape != s.name })
				fmt.Printf(" %23s", leadRange(ranked, peer))
			}
		}
	}
	fmt.Println()
}

func leadRange(ranked []result, peer library) string {
	if len(ranked) == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f-%.2fx", ranked[0].lead(peer), ranked[len(ranked)-1].lead(peer))
}
