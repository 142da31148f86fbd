package dev.weir.diff.file;

/** The formats whose way of storing a model matters when two files are compared. */
public enum ModelFormat {
  /** A graph. A file that holds only ONNX's tensors is {@link #OTHER}. */
  ONNX,
  GGUF,
  HDF5,
  SAFETENSORS,
  /** What {@code torch.export.save} writes. */
  EXPORTED_PROGRAM,
  OTHER
}
