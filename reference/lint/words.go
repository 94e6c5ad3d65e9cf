package lint

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
)

// list writes "a, b and c", cut short if it is long.
func list[T ~string](items []T, conjunction string) string {
	const most = 6
	var words []string
	for i, item := range items {
		if i == most-1 && len(items) > most {
			words = append(words, fmt.Sprint(len(items)-i, " more"))
			break
		}
		words = append(words, string(item))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}

func planNames(plans []plan) string {
	var names []string
	for _, on := range plans {
		names = append(names, cmp.Or(on.name, "no plan"))
	}
	return list(names, "and")
}

func counted(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// labelled is empty if the name is.
func labelled(label, name string) string {
	if name == "" {
		return ""
	}
	return label + " " + name
}

// span writes a length of time for a sentence: "2 s", "1 min".
func span(length time.Duration) string {
	text := policies.Duration(length).String()
	unit := strings.TrimLeft(text, "0123456789")
	if strings.HasSuffix(text, "m") {
		return strings.TrimSuffix(text, unit) + " min"
	}
	return strings.TrimSuffix(text, unit) + " " + unit
}

// period names a period as a noun: "day", "90s period".
func period(p policies.Period) string {
	names := map[string]string{"1s": "second", "1m": "minute", "1h": "hour", "1d": "day", "7d": "week", "month": "month"}
	return cmp.Or(names[p.String()], p.String()+" period")
}

func hop(ip *policies.Forwarded) string {
	switch {
	case ip.Hop == 1:
		return "the first " + ip.Header + " value"
	case ip.Hop == -1:
		return "the last " + ip.Header + " value"
	case ip.Hop < 0:
		return fmt.Sprintf("value %d from the right of %s", -ip.Hop, ip.Header)
	}
	return fmt.Sprintf("value %d from the left of %s", ip.Hop, ip.Header)
}
