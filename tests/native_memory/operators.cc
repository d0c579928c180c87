// Every form of operator new and delete.
#include <cstdint>
#include <new>

constexpr std::align_val_t alignment{ 256 };

// There are 12 forms.
extern "C" void *new_in_form(int form, std::size_t size)
{
    bool is_array = form % 2;
    switch (form / 2) {
    case 0:
    case 1:
        return is_array ? operator new[](size) : operator new(size);
    case 2:
        return is_array ? operator new[](size, std::nothrow) : operator new(size, std::nothrow);
    case 3:
    case 4:
        return is_array ? operator new[](size, alignment) : operator new(size, alignment);
    default:
        return is_array ? operator new[](size, alignment, std::nothrow) :
                        operator new(size, alignment, std::nothrow);
    }
}

extern "C" void delete_in_form(int form, void *block, std::size_t size)
{
    bool is_array = form % 2;
    switch (form / 2) {
    case 0:
        return is_array ? operator delete[](block) : operator delete(block);
    case 1:
        return is_array ? operator delete[](block, size) : operator delete(block, size);
    case 2:
        return is_array ? operator delete[](block, std::nothrow) : operator delete(block, std::nothrow);
    case 3:
        return is_array ? operator delete[](block, alignment) : operator delete(block, alignment);
    case 4:
        return is_array ? operator delete[](block, size, alignment) : operator delete(block, size, alignment);
    default:
        return is_array ? operator delete[](block, alignment, std::nothrow) :
                        operator delete(block, alignment, std::nothrow);
    }
}

extern "C" bool catches_bad_alloc()
{
    try {
        operator delete(operator new(PTRDIFF_MAX / 2));
        return false;
    } catch (const std::bad_alloc &) {
        return true;
    }
}
