/** The dump format: its folders, and the index of each step. */
package dev.weir.dump.format;
