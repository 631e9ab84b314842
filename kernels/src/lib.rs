//! The PTX of the CUDA kernels that smsched runs on a GPU.
