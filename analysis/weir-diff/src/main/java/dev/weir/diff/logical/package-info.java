/**
 * Turns a run of many ranks or many passes into a logical run: the one that a single device would
 * have made of the same work. The other stages of the diff then compare it like any other.
 */
package dev.weir.diff.logical;
