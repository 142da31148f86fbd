/** Finds what differs between the settings, attributes and state of two runs. */
package dev.weir.diff.setup;
