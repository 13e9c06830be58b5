package stringmatch

import "testing"

func TestCoversHost(t *testing.T) {
	for _, c := range []struct {
		outer, inner string
		want         bool
	}{
		{"", "shop.example.com", true},
		{"*", "shop.example.com", true},
		{"*", "", true},
		{"shop.example.com", "Shop.Example.com", true},
		{"*.Example.com", "shop.example.COM", true},
		{"*.example.com", "*.eu.example.com", true},
		{"*.example.com", "example.com", false},
		{"*.example.com", "", false},
		{"shop.example.com", "*.example.com", false},
	} {
		if got := CoversHost(c.outer, c.inner); got != c.want {
			t.Errorf("CoversHost(%q, %q) = %v, want %v", c.outer, c.inner, got, c.want)
		}
	}
}
