"""Everyday words of tools and their arguments, grouped by meaning, in English and Chinese.

Tools are mostly named in English and often described or asked for in Chinese. These groups bridge the two without a
model. Commas part the groups, and a group goes by its first word. Words after a bar are related, but no synonyms.
Lint goes by `EVERYDAY`; search also by `FIELDS`, which link the things that people name to the field of their tool.
"""

ACTIONS = """
get fetch retrieve obtain find lookup look search query check show tell
获取 获得 得到 取得 查询 查找 查看 搜索 检索 搜 查,
calculate compute calc calculator evaluate 计算 计算器 运算 求值 算, create make generate new 创建 新建 生成 建立,
add plus sum addition 添加 新增 增加 相加 加法 求和 之和 加上, subtract minus 相减 减法 减去,
multiply multiplication 相乘 乘法 乘积 乘以, divide division 相除 除法 除以, delete remove erase 删除 移除 删掉,
update modify edit change 更新 修改 编辑 更改, send 发送 发给, read open load 读取 打开 加载,
write save store 写入 保存 存储, list 列出 列表, convert conversion 转换 换算 兑换 转成 换成,
translate translation 翻译 译成, book reserve reservation 预订 预定 预约, cancel 取消, pay payment 支付 付款,
transfer 转账, refund 退款, buy purchase 购买, sell 卖出 出售, run execute 运行 执行, play 播放, set 设置 设定,
download 下载, upload 上传, summarize summarise summary 总结 摘要, analyze analyse analysis 分析,
recommend suggest recommendation 推荐, predict forecast 预测 预报, compare 比较 对比, sort 排序, filter 筛选 过滤,
remind reminder 提醒 | alarm 闹钟, notify notification 通知, track 追踪 跟踪, draw plot chart 绘制 图表 画图
"""

SUBJECTS = """
weather 天气 气象 | rain snow sunny 下雨 下雪, stock 股票 个股 | ticker 股价 行情,
email mail 邮件 邮箱 电子邮件 | inbox,
currency 货币 币种 | dollar euro yen yuan usd eur gbp jpy cny rmb 汇率 美元 欧元 日元 英镑 人民币,
math mathematical arithmetic 数学 算术, file 文件 | path filename filepath 路径 文件名, database db 数据库 | sql,
calendar schedule agenda 日历 日程 | meeting 会议, order 订单 下单, flight 航班 机票 飞机 | airline, hotel 酒店 宾馆,
train 火车 列车 | 高铁, restaurant 餐厅 饭店 餐馆, news headline 新闻 资讯, music song 音乐 歌曲, movie film 电影,
web internet online 网络 互联网 网上 联网 | google, image picture photo 图片 图像 照片, video 视频,
message msg 消息 | sms 短信, recipe 菜谱 食谱, route navigation 路线 导航, shipping delivery parcel 快递 物流 包裹,
user customer client 用户 客户 顾客, product item goods 商品 产品 | sku, inventory 库存, task todo 任务 待办
"""

DETAILS = """
location city place 城市 地点 位置 地方 | where near nearby region 地区 附近 哪里, address 地址, country 国家,
date 日期 | day when today tomorrow yesterday 今天 明天 昨天 几号 哪天 某天 天数 几天 星期
january february april june july august september october november december,
time datetime clock 时间 几点 时刻, timezone tz 时区, year 年份, month 月份,
hour 小时, minute 分钟, duration 时长, current now latest realtime 当前 现在 实时 最新 目前,
history historical historic 历史, temperature temp 温度 气温 | celsius fahrenheit 摄氏 华氏, humidity 湿度,
price cost 价格 价钱 | fare fee quote 股价 票价 费用 多少钱 单价, amount money 金额 数额,
quantity qty count 数量 个数 件数 条数, number num 数字 数值 | integer 整数, balance 余额, account 账户 账号,
rate 比率 | 利率 汇率, tax 税率 税费, loan 贷款 | mortgage 房贷, discount 折扣, unit 单位, status 状态,
name 名称 姓名 名字, id identifier 编号 单号 号 | code symbol 代码 编码,
text string content 文本 内容 字符串 文字 | body sentence 正文 句子,
word 单词 词语, title subject topic 标题 主题, keyword term 关键词 关键字, question 问题, language lang 语言,
expression expr formula 表达式 算式 公式 | equation 方程, url link website webpage 网址 链接 网页 网站,
directory folder dir 目录 文件夹, document doc article 文档 文章, knowledge 知识 知识库, wikipedia wiki 百科 维基,
phone mobile telephone 电话 手机 手机号, recipient receiver 收件人 接收人 收款人,
origin departure source src 出发 起点,
destination target dest dst 目的地 终点 目标 到达,
start begin 开始 起始, end 结束 截止, limit max maximum top 最多 上限 最大,
distance far 距离 多远, length long 长度, width wide 宽度, height tall 高度 身高, weight weigh 重量 体重, area 面积,
speed velocity 速度, radius 半径, age 年龄, average mean 平均, random 随机, probability chance odds likelihood 概率,
category type kind 类别 分类 类型, employee staff 员工, company 公司, password 密码, note memo 笔记 备注, reason 原因,
statistics stats 统计, nutrition 营养 | calorie 热量 卡路里, ticket 工单 车票 门票, travel trip 旅游 旅行 行程
"""

EVERYDAY = f"{ACTIONS},{SUBJECTS},{DETAILS}"

FIELDS = """
information info detail 信息 详情 资料,
history 历史 | war battle treaty empire dynasty revolution ancient century 战争 战役 条约 朝代,
leader ruler 领导人 | king queen monarch emperor president 国王 皇帝 总统,
event 事件 活动 | war battle concert festival,
religion religious 宗教 | christianity islam buddhism hinduism judaism church 基督教 佛教 伊斯兰教,
law legal 法律 | lawsuit court case judge lawyer attorney sue 诉讼 法院 案件 律师,
crime criminal 犯罪 | theft fraud felony,
sport 体育 运动 | football soccer basketball baseball tennis cricket golf nba nfl league 足球 篮球 网球,
team club 球队, player athlete 球员 玩家 选手, match game 比赛 游戏 | chess poker 象棋,
score point goal 得分 比分 分数 成绩, rank ranking standing 排名 排行, card deck 纸牌 扑克, dice die 骰子,
probability 概率 | coin dice toss binomial 硬币,
art artwork 艺术 | painting sculpture museum gallery exhibition 油画 雕塑 博物馆 展览,
instrument 乐器 | piano guitar violin 钢琴 吉他 小提琴,
music 音乐 | chord melody album concert singer 和弦 专辑 演唱会 歌手,
book 图书 书 | novel author library isbn 小说 作者 图书馆, borrow loan 借, renew extend 续借 延期,
food meal dish 食物 菜 | cook bake dinner lunch breakfast dessert vegan ingredient 做法 食材 外卖,
grocery supermarket store shop 超市 商店 门店,
health medical 健康 医疗 | doctor hospital patient disease blood 医生 医院 病人 挂号, medicine drug 药,
exercise workout fitness 锻炼 健身, sleep 睡眠,
invest investment 投资 | portfolio fund bond dividend roi 基金 债券 分红, interest 利息 复利,
profit revenue income earning 利润 收入 收益, salary wage 工资 薪水, expense spend spent spending 支出 花 消费 记账,
budget 预算, invoice bill receipt 发票 账单, insurance 保险, bank 银行,
exchange currency 汇率 换汇 | pound rupee peso franc cad aud, house home property estate apartment 房子 房产 公寓,
rent rental lease 租, car vehicle 汽车 车辆 | drive driving taxi 开车 打车, fuel gas petrol 汽油 加油, parking 停车,
bus subway metro transit 公交 地铁, traffic 路况 交通, direction route way 怎么走,
map coordinate latitude longitude 地图 坐标 经纬度, seat 座位, luggage baggage 行李, room 房间 会议室,
available availability free vacant 空闲 有空, population census 人口, capital 首都, gdp economy economic 经济,
air pollution aqi 空气 污染, wind 风, precipitation rainfall 降水 降雨, climate 气候, earthquake 地震,
animal species wildlife 动物 物种 | bird fish, plant tree forest 植物 树 森林,
biology 生物 | cell dna gene genetic protein 细胞 基因 蛋白质,
chemistry chemical 化学 | molecule molecular compound element atom 分子 元素,
astronomy space 天文 | planet star galaxy orbit 行星 恒星,
physics 物理 | force acceleration energy gravity momentum 加速度 能量 重力,
electric electrical 电 | voltage resistance circuit capacitance charge 电压 电阻 电路, magnetic 磁场, mass 质量,
density 密度, pressure 压力 气压, volume 体积 音量, frequency 频率, perimeter circumference 周长, angle 角度,
triangle 三角形, circle circular 圆, rectangle 矩形 长方形, geometry 几何 | triangle circle rectangle cylinder sphere,
root sqrt 平方根 根, power exponent 幂 次方, factorial 阶乘, prime 质数 素数, factor divisor gcd hcf 因数 公约数,
derivative differentiate 导数 求导, integral integrate 积分, matrix 矩阵, solve 求解, median 中位数,
deviation variance 标准差 方差, regression 回归, percent percentage 百分比, total sum 总共 合计 一共,
discover discovery invent invention inventor 发现 发明, scientist 科学家, paper research 论文 研究,
personality psychology 性格 心理, sentiment emotion 情感 情绪, review rating comment feedback 评价 评分 评论,
school university course class student 学校 大学 课程 学生, holiday vacation leave 假期 节假日 请假, contact 联系人,
light lamp 灯, brightness 亮度, device appliance 设备 电器, door lock 门 锁, switch turn 打开 关闭 开关,
thermostat heating conditioner 空调 暖气, issue bug defect 缺陷 故障, assign assignee owner 分配 指派 负责人,
project 项目, priority 优先级, report 报告 报表, log record 日志 记录, server 服务器, permission 权限,
member 会员 成员, coupon voucher 优惠券, color colour 颜色, size 尺寸 大小, subscribe subscription 订阅,
approve approval 审批, repair fix maintenance 维修 报修 保养, apply application request 申请,
reschedule postpone move 改期 改签 推迟, weather | hot cold umbrella storm typhoon 冷 热不热 雨 伞 刮风,
typhoon hurricane 台风, warning alert 预警 警报, air | smog haze 雾霾, flight | fly airport 飞 机场 班次 登机,
delay late 延误 晚点 迟到, train | 车次 动车 余票, hotel | stay night 住宿 民宿 入住 客房, book | 订 约,
taxi cab ride 出租车 网约车 叫车 打车, car | 车, arrival arrive 到站 到达, parking | park 车位,
violation fine penalty 违章 罚款 罚单 扣分, charging charger 充电, fuel | 油价,
shipping | ship courier package 寄 发货 取件 送到, product | 东西 买 卖 便宜, order | 买 点单,
cancel | 不要 不想要 撤销, refund | 退 退货, coupon | discount 券 优惠, invoice | 开票,
inventory | stock warehouse 货 仓库, stock | 涨 跌 大盘, fund 基金, gold 黄金 金价, balance | 卡里 存款,
transfer | 汇款 打钱 转给, amount | 钱 元 块, pay | 缴 交费, loan | 贷 月供, tax | 税,
salary | payslip payroll 月薪 年薪 奖金, reimbursement claim 报销, utility water electricity 水费 电费 燃气,
recharge topup 充值 话费, calendar | event appointment 安排 开会 日程, remind | 叫我 别忘, holiday | 假 放假,
attendance 考勤 打卡 迟到, repair | fault broken 修 坏, login account 登录 账号, file | txt md pdf csv json,
write | 存, run | 跑, code script python 代码 脚本 程序, database | table 数据表, calculate | 等于,
unit | mile kilometer meter inch foot kilogram 英里 英尺 英寸 公里 厘米 公斤 磅, lunar 农历 阴历,
language | english chinese japanese french 英语 英文 中文 日语 韩语 法语, translate | 怎么说, summarize | 概括 要点,
grammar spelling typo 语法 拼写 错别字 语病, image | draw screenshot 画 图 截图,
audio voice recording speech 语音 录音 音频, web | 百度 上网 谷歌, news | 头条 大事 热点,
wikipedia | encyclopedia 是谁, music | 歌 一首, movie | cinema 影院 片子, match | win 赢 输, restaurant | 吃 馆子,
recipe | 怎么做, nutrition | 大卡, doctor dentist 医生 门诊 看病 挂号, medicine | dosage dose 用量 副作用,
step 步 步数, light | dark bright 暗 亮, thermostat | 太热 太冷, clean vacuum 清扫 打扫 扫地, book | 馆,
exam grade 考试 成绩 考, school | timetable lesson 课 课表, job hire recruit 招聘 职位 求职 招,
insurance | 社保 公积金 五险
"""
