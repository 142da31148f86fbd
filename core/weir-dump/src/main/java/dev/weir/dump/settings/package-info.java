/** What to dump or compare: steps, names, and the environment variables that carry them. */
package dev.weir.dump.settings;
