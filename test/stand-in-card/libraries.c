// cuDNN and cuBLAS.
#include "card.h"

// As numbered in libraryPropertyType.
enum { MAJOR_VERSION, MINOR_VERSION };
// The algorithm that asks for a workspace. Autotuning tries it, and keeps an earlier one.
#define GREEDY_ALGORITHM 2

int cudnnCreate(void **handle) { return make_handle(handle); }
int cudnnCreateTensorDescriptor(void **descriptor) { return make_handle(descriptor); }
int cudnnCreateFilterDescriptor(void **descriptor) { return make_handle(descriptor); }
int cudnnCreateConvolutionDescriptor(void **descriptor) { return make_handle(descriptor); }
int cudnnCreatePoolingDescriptor(void **descriptor) { return make_handle(descriptor); }
int cudnnCreateActivationDescriptor(void **descriptor) { return make_handle(descriptor); }
size_t cudnnGetVersion(void) { return 8900; }

int cudnnGetProperty(int property, int *value) {
  return answer(value, property == MAJOR_VERSION ? 8 : property == MINOR_VERSION ? 9 : 0);
}

// The four descriptors are of the convolution and its tensors, which make no difference here.
static int workspace_size(void *cudnn, void *a, void *b, void *c, void *d, int algorithm, size_t *bytes) {
  int asks = algorithm == GREEDY_ALGORITHM || setting("CARD_WORKSPACE_ALL", 0);
  *bytes = asks ? setting("CARD_WORKSPACE_MIB", 0) * MIB : 0;
  return SUCCESS;
}

#define SAME_AS(function) __attribute__((alias(#function))) __typeof__(function)
SAME_AS(workspace_size) cudnnGetConvolutionForwardWorkspaceSize;
SAME_AS(workspace_size) cudnnGetConvolutionBackwardDataWorkspaceSize;
SAME_AS(workspace_size) cudnnGetConvolutionBackwardFilterWorkspaceSize;

int cublasCreate_v2(void **handle) { return make_handle(handle); }
int cublasLtCreate(void **handle) { return make_handle(handle); }

int cublasGetProperty(int property, int *value) { return answer(value, property == MAJOR_VERSION ? 11 : 0); }

static int default_mode(void *cublas, int *mode) { return answer(mode, 0); }

SAME_AS(default_mode) cublasGetMathMode;
SAME_AS(default_mode) cublasGetPointerMode_v2;
