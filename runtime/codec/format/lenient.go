package format

import (
	"strings"
	"time"
)

// Lenient goes before the name of a format of time to also accept what pydantic, Java and .NET send for it.
const Lenient = "lenient "

// Hint says why a text is not of a format of time, and names the setting that would accept it. It returns "" where the
// setting would not help, and never quotes the text.
func Hint(name, text string) string {
	var cause string
	var ok bool
	switch name {
	case "date-time":
		_, cause, ok = repairDateTime(text)
	case "time":
		_, cause, ok = repairTime(text)
	case "date":
		cause = "has a time of day"
		ok = LenientDate(text)
	case "duration":
		cause, ok = durationCause(text)
	}
	if !ok {
		return ""
	}
	return ", but " + cause + "; to accept it, give the document x-evgen: {times: lenient}"
}

// LenientDateTime is [DateTime] with a space allowed for the T, the time as in [LenientTime], and Java's zone name in
// brackets at the end.
func LenientDateTime(s string) bool {
	_, _, ok := repairDateTime(s)
	return ok
}

// ParseLenientDateTime reads the texts that [LenientDateTime] accepts. One with no zone is in UTC.
func ParseLenientDateTime(s string) (time.Time, bool) {
	repaired, _, _ := repairDateTime(s)
	return ParseDateTime(repaired)
}

// LenientTime is [Time] with the seconds and the zone optional, and offsets such as +0200 and +02.
func LenientTime(s string) bool {
	_, _, ok := repairTime(s)
	return ok
}

// LenientDate is [Date], or a date-time at midnight.
func LenientDate(s string) bool {
	t, ok := ParseLenientDateTime(s)
	return Date(s) || ok && t.Hour()+t.Minute()+t.Second()+t.Nanosecond() == 0
}

// LenientDuration is [Duration] with signs allowed, or a .NET TimeSpan such as 1.02:03:04.5.
func LenientDuration(s string) bool {
	_, ok := durationCause(s)
	return ok
}

// repairDateTime returns s in the form of RFC 3339, and the first way in which it departs from that.
func repairDateTime(s string) (repaired, cause string, ok bool) {
	const dateLength = len("2006-01-02")
	if len(s) <= dateLength || !Date(s[:dateLength]) || !strings.ContainsRune("Tt ", rune(s[dateLength])) {
		return "", "", false
	}
	clock, zoneName, named := strings.Cut(s[dateLength+1:], "[")
	repaired, cause, ok = repairTime(clock)
	zoneName, closed := strings.CutSuffix(zoneName, "]")
	switch {
	case !ok, named && (!closed || zoneName == "" || !zoneNameChars.all(zoneName) || cause == noZone):
		return "", "", false
	case named:
		cause = "ends in the name of a zone"
	case s[dateLength] == ' ' && cause != noZone:
		cause = "has a space in place of the T"
	}
	return s[:dateLength] + "T" + repaired, cause, true
}

const noZone = "has no zone"

var zoneNameChars = newCharset(alnumChars + "/_+-:")

// repairTime is repairDateTime for a time of day.
func repairTime(s string) (repaired, cause string, ok bool) {
	clock := s
	zone := ""
	if i := strings.IndexAny(s, "Zz+-"); i >= 0 {
		clock = s[:i]
		zone = s[i:]
	}
	if len(clock) == len("15:04") {
		clock += ":00"
		cause = "has no seconds"
	}
	switch len(zone) {
	case 0:
		zone = "Z"
		cause = noZone
	case len("+02"):
		zone += ":00"
		cause = "has no minutes in its offset"
	case len("+0200"):
		zone = zone[:3] + ":" + zone[3:]
		cause = "has no colon in its offset"
	}
	return clock + zone, cause, Time(clock + zone)
}

// durationCause returns how a lenient duration departs from ISO 8601.
func durationCause(s string) (cause string, ok bool) {
	s = strings.TrimPrefix(s, "-")
	if isTimeSpan(s) {
		return "is written as hours:minutes:seconds", true
	}
	// Java puts a sign before each number: PT-1H-30M.
	var unsigned []byte
	for i := range len(s) {
		if s[i] != '-' || i == 0 || !letters[s[i-1]] || i+1 == len(s) || !digits[s[i+1]] {
			unsigned = append(unsigned, s[i])
		}
	}
	return "is negative", Duration(string(unsigned))
}

// isTimeSpan reports whether s is [days.]hh:mm:ss[.fraction].
func isTimeSpan(s string) bool {
	if n := digits.span(s); n > 0 && strings.HasPrefix(s[n:], ".") {
		s = s[n+1:]
	}
	return Time(s + "Z")
}
