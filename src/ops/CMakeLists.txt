target_sources(jouleflow_core PRIVATE
  cast.c cumulative.c determinant.c einsum.c gather.c loss.c order.c pad.c scatter.c select.c suppress.c)
target_sources(jouleflow_core PRIVATE
  attention.c binary.c conv.c generator.c infer.c matmul.c movement.c normalize.c numbers.c op.c
  pack.c pooling.c product.c reduce.c unary.c view.c walk.c window.c winograd.c)
target_sources(jouleflow_core PRIVATE control.c)
target_sources(jouleflow_core PRIVATE
  fourier.c grid_sample.c microsoft_attention.c noise.c onnx_attention.c sequence.c)
add_subdirectory(text)
target_sources(jouleflow_core PRIVATE masked_attention.c quantize.c recurrent.c resize.c
  standardize.c transformer.c wide_conv.c wide_product.c widen.c)
target_sources(jouleflow_core PRIVATE bytes.c narrow.c narrow_rows.c narrow_weights.c)
target_sources(jouleflow_core PRIVATE difference.c work.c)
