package literal

import (
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"
)

func duration(d time.Duration) *jen.Statement {
	unit := time.Nanosecond
	name := "Nanosecond"
	for larger, largerName := range map[time.Duration]string{time.Millisecond: "Millisecond", time.Second: "Second", time.Minute: "Minute", time.Hour: "Hour"} {
		if d%larger == 0 && larger > unit {
			unit = larger
			name = largerName
		}
	}
	switch d {
	case 0:
		return jen.Lit(0)
	case unit:
		return jen.Qual("time", name)
	}
	return jen.Id(strconv.FormatInt(int64(d/unit), 10)).Op("*").Qual("time", name)
}

func date(t time.Time) *jen.Statement {
	return jen.Qual("time", "Date").Call(
		jen.Lit(t.Year()), jen.Qual("time", t.Month().String()), jen.Lit(t.Day()),
		jen.Lit(t.Hour()), jen.Lit(t.Minute()), jen.Lit(t.Second()), jen.Lit(t.Nanosecond()), jen.Qual("time", "UTC"))
}
