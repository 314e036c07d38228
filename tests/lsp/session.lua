-- A user's session in the example shop. It prints what Neovim shows after each step, as JSON.
local seen = {}

local function note(step, buffer, rule, count)
  local shown
  vim.wait(60000, function()
    shown = vim.tbl_filter(function(each) return each.code == rule end, vim.diagnostic.get(buffer))
    return #shown == count
  end, 20)
  seen[step] = vim.tbl_map(function(each)
    return vim.api.nvim_buf_get_text(buffer, each.lnum, each.col, each.end_lnum, each.end_col, {})[1]
  end, shown)
end

local function open(path)
  vim.cmd.edit(path)
  assert(vim.wait(60000, function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end, 20))
  return vim.api.nvim_get_current_buf()
end

local function choose(title)
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title:find(title) end })
end

local vue = open('web/src/views/OrderList.vue')
open('server/src/main/java/shop/order/OrderVO.java')
vim.cmd('global/trackingNumber/delete')
note('field removed', vue, 'api-field-removed', 1)
vim.cmd('silent undo')
note('field restored', vue, 'api-field-removed', 0)

local legacy = open('server/src/main/java/shop/旧 订单.java')
vim.cmd('normal! 2GoString s = "订单😀"; new Thread(s).run();')
note('typed', legacy, 'java-thread-run', 1)
choose('^Apply')
note('fixed', legacy, 'java-thread-run', 0)
vim.cmd('normal! onew Thread(s).run();')
note('typed again', legacy, 'java-thread-run', 1)
choose('^Ignore')
note('ignored', legacy, 'java-thread-run', 0)
vim.cmd('silent write')
io.stdout:write(vim.json.encode(seen))
