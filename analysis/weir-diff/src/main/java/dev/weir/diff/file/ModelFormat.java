package dev.weir.diff.file;

/** The formats whose way of storing a model matters when its tensors are paired. */
public enum ModelFormat {
  /** A graph. A file that holds only ONNX's tensors is {@link #OTHER}. */
  ONNX,
  GGUF,
  SAFETENSORS,
  /** What {@code torch.export.save} writes. */
  EXPORTED_PROGRAM,
  OTHER
}
