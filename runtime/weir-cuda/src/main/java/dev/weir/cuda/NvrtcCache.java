package dev.weir.cuda;

import dev.weir.base.cache.LruCache;
import dev.weir.cuda.NvrtcCompiler.CompileRequest;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import org.jspecify.annotations.Nullable;

/** Caches NVRTC's latest results for all devices of the process. Compiling holds no lock. */
final class NvrtcCache {
  private static final int MAX_IMAGES = 256;

  // Guarded by the class.
  private static final LruCache<CompileRequest, ModuleImage> IMAGES = new LruCache<>(MAX_IMAGES);

  private NvrtcCache() {}

  static ModuleImage imageOf(Kernel kernel, Body.CudaSource body, int architecture) {
    var signature = new SignatureCheck(kernel, body.entry());
    var request =
        new CompileRequest(
            body.source() + signature.assertions(), body.entry(), body.options(), architecture);
    ModuleImage image = get(request);
    if (image == null) {
      image = NvrtcCompiler.compile(request, signature);
      put(request, image);
    }
    return image;
  }

  private static synchronized @Nullable ModuleImage get(CompileRequest request) {
    return IMAGES.get(request);
  }

  private static synchronized void put(CompileRequest request, ModuleImage image) {
    IMAGES.put(request, image);
  }
}
