/** What one rank has done: its groups, its calls and its stalls. */
package dev.weir.sanitizer.collective.rank;
