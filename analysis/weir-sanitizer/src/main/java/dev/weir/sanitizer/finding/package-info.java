/** Words faults as findings, counts their repeats, and applies suppression rules. */
package dev.weir.sanitizer.finding;
