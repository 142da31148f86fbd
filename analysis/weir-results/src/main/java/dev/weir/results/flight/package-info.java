/** Reads the dumps of PyTorch's Flight Recorder, and turns them into events for the matcher. */
package dev.weir.results.flight;
