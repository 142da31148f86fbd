/** Captures graphs, plans them and replays them. Start at {@link GraphCapture}. */
package dev.weir.runtime.graph;
