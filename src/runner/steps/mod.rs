//! One file for each step. A step records its own result.

mod check;
mod gather;
mod read;
mod review;
mod route;
mod work;
