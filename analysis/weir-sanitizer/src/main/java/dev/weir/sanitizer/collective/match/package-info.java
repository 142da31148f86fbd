/** Lines up the calls of a job's ranks as they arrive, and frees those that are settled. */
package dev.weir.sanitizer.collective.match;
